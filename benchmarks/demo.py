"""How long `make demo` takes with its models cached, beside an earlier commit.

    python benchmarks/demo.py COMMIT [--runs N] [--install]

Each side is exported to a temporary folder, and each run has a new memory and a new ledger. By
default both use this environment, which must hold what COMMIT needs, and a first run that
compiles the source is not counted. With --install each side's one run builds its own environment.
"""

import argparse
import os
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

ROOT = Path(__file__).parents[1]


def export(commit, folder):
    folder.mkdir()
    archive = subprocess.check_output(["git", "archive", commit], cwd=ROOT)
    subprocess.run(["tar", "-x"], input=archive, cwd=folder, check=True)
    return folder


def cpu_of_children():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def demo(folder, install):
    """Seconds on the clock, and of CPU."""
    shutil.rmtree(folder / ".demo", ignore_errors=True)
    command = ["make", "demo"]
    if not install:
        command += [f"BIN={Path(sys.executable).parent}"]
        command += [f"--old-file=.venv/{name}.installed" for name in ("requirements", "product")]
    own = {"PYTHONPATH": str(folder), "MESH_HOME": str(folder / ".demo" / "home")}
    began, spent = time.perf_counter(), cpu_of_children()
    done = subprocess.run(command, cwd=folder, env=os.environ | own, capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stdout + done.stderr)
    return time.perf_counter() - began, cpu_of_children() - spent


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("commit")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--install", action="store_true", help="count the install too")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        sides = {arguments.commit: "before", "HEAD": "after"}
        folders = [export(commit, Path(scratch, name)) for commit, name in sides.items()]
        count = 1 if arguments.install else arguments.runs + 1
        rounds = [[demo(folder, arguments.install) for folder in folders] for _ in range(count)]
    counted = rounds if arguments.install else rounds[1:]
    medians = [list(map(median, zip(*runs, strict=True))) for runs in zip(*counted, strict=True)]
    for commit, (wall, cpu) in zip(sides, medians, strict=True):
        print(f"{commit}: {wall:.1f} s, and {cpu:.1f} s of CPU")
    wall, cpu = (after / before for before, after in zip(*medians, strict=True))
    print(f"{wall:.2f} of the time, and {cpu:.2f} of the CPU (target: at most 0.5)")


if __name__ == "__main__":
    main()
