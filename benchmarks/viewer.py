"""How long the viewer holds up the browser on a meeting of 10,000 events, beside a short one,
and on a memory of 100,000 statements, beside a small one.

    python -m benchmarks.viewer

A task is one unbroken stretch of work on the page's main thread, read from Chromium's trace.
"""

import json
import os
import statistics
import time

import psutil

from tests.curation_kit import write_memory
from tests.server_kit import MeshServer
from tests.services.programs import find_chromium
from tests.viewer.viewer_kit import chromium, hold_long_meeting

RUNS = 3
MEETINGS = ((25, 50), (200, 8_800))
"""Motions and speeches."""
MEMORIES = (1_000, 100_000)
PER_SUBJECT = 20


def longest_task(browser, page, work):
    """In milliseconds: by the clock, and of the thread's own CPU time."""
    browser.start_tracing(page=page, categories=["disabled-by-default-devtools.timeline"])
    work()
    page.evaluate("new Promise((painted) => requestAnimationFrame(() => setTimeout(painted)))")
    trace = json.loads(browser.stop_tracing())["traceEvents"]
    threads = {
        (each["pid"], each["tid"])
        for each in trace
        if each["name"] == "thread_name" and each["args"]["name"] == "CrRendererMain"
    }
    tasks = [e for e in trace if e["name"] == "RunTask" and (e["pid"], e["tid"]) in threads]
    return [max(task.get(field, 0) for task in tasks) / 1000 for field in ("dur", "tdur")]


def one_visit(browser, address, events):
    with browser.new_context(viewport={"width": 1280, "height": 800}) as context:
        page = context.new_page()
        waits = []

        def open_it():
            started = time.perf_counter()
            page.goto(address)
            page.wait_for_selector(".replay")
            waits.append((time.perf_counter() - started) * 1000)

        def scrub():
            for share in (0.9, 0.5, 0.1, 0.99):
                page.locator(".replay input").fill(str(int(events * share)))

        opening = longest_task(browser, page, open_it)
        elements = page.evaluate("document.querySelectorAll('*').length")
        return [*waits, *opening, *longest_task(browser, page, scrub), elements]


def browse(browser, address):
    with browser.new_context(viewport={"width": 1280, "height": 800}) as context:
        page = context.new_page()

        def timed(act, until):
            waits = []

            def work():
                started = time.perf_counter()
                act()
                until.wait_for(timeout=300_000)
                waits.append((time.perf_counter() - started) * 1000)

            task = longest_task(browser, page, work)
            return [*waits, *task]

        opening = timed(lambda: page.goto(address), page.locator(".statement").first)
        found = page.get_by_text("Disk 49-7 ").first
        return [*opening, *timed(lambda: page.get_by_role("searchbox").fill("disk 49-7"), found)]


def memories():
    print("One visit each. statements | shown after, longest task, its CPU | searching, likewise")
    print("The last column is the server's CPU time for the whole visit.")
    settings = "".join(f'[memories.m{size}]\nsource = "{size}.jsonl"\n' for size in MEMORIES)
    with MeshServer(settings, flags=["--no-jury"]) as server, chromium(find_chromium()) as browser:
        for size in MEMORIES:
            notes = {
                f"Host {n}": [f"Disk {n}-{k} was replaced in rack {k}." for k in range(PER_SUBJECT)]
                for n in range(size // PER_SUBJECT)
            }
            write_memory(server.folder / f"{size}.jsonl", **notes)
            serving = psutil.Process(server.process.pid)
            before = sum(serving.cpu_times()[:2])
            visit = browse(browser, f"{server.url}/#/memory?memory=m{size}")
            visit.append((sum(serving.cpu_times()[:2]) - before) * 1000)
            print(size, *(f"{each:.0f}" for each in visit), sep=" | ")


def meetings():
    print("events | shown after | longest task opening, its CPU | scrubbing, its CPU | elements")
    with MeshServer(flags=["--no-jury"]) as server, chromium(find_chromium()) as browser:
        for motions, speeches in MEETINGS:
            meeting_id, events = hold_long_meeting(server, motions=motions, speeches=speeches)
            address = f"{server.url}/#/meetings/{meeting_id}"
            visits = [one_visit(browser, address, events) for _ in range(RUNS)]
            medians = (f"{statistics.median(each):.0f}" for each in zip(*visits, strict=True))
            print(events, *medians, sep=" | ")


if __name__ == "__main__":
    print(f"Medians of {RUNS} visits, in ms. Load average: {os.getloadavg()[0]:.1f}")
    meetings()
    memories()
