// Recurring juries: when each next meets, how it last went, and running, pausing and removing it.

import { get, newKey, path, post, remove } from "../core/api.js";
import { h } from "../core/dom.js";
import { dollars, memoryName } from "../core/words.js";
import { action, agree } from "../parts/actions.js";
import { facts, status, when } from "../parts/marks.js";
import { callout, empty } from "../parts/states.js";

const POLL_MS = 5_000;

export async function schedulesPage(visit) {
  const key = newKey();

  function controls({ name, paused }) {
    const button = (verb, work) =>
      action(verb, () => work().then(refresh), {
        class: "small",
        "aria-label": `${verb}: ${name}`,
      });
    const run = async () => {
      const { meetingId } = await post(path`schedules/${name}/run`, {}, path`${key}/${name}`);
      location.hash = `#/meetings/${meetingId}`;
    };
    const discard = async () =>
      (await agree(`Remove “${name}”?`, "The records of its meetings stay.", "Remove")) &&
      remove(path`schedules/${name}`);
    return h(
      "div.actions",
      button("Run now", run),
      button(paused ? "Resume" : "Pause", () =>
        post(path`schedules/${name}/${paused ? "resume" : "pause"}`),
      ),
      button("Remove", discard),
    );
  }

  function draw({ schedules, schedulerRunning }) {
    const rows = schedules.map((each) =>
      h("li.row", { "data-key": each.name }, summary(each), visit.isAdmin && controls(each)),
    );
    visit.show(
      "Schedules",
      h(
        "header.heading",
        h("div", h("h1", "Schedules"), h("p.muted", "Juries that meet without being asked.")),
        visit.isAdmin && h("a.button.primary", { href: "#/schedules/new" }, "Schedule a jury"),
      ),
      rows.length > 0 &&
        !schedulerRunning &&
        callout("doubt", "No scheduler is running.", "None of these will start."),
      rows.length
        ? h("ul.rows.card", rows)
        : h(
            "div.card",
            empty(
              "Nothing is scheduled",
              "A weekly jury keeps a memory in order, and costs only what has changed.",
            ),
          ),
    );
  }

  const refresh = await visit.load(() => get("schedules"), draw, POLL_MS);
}

function summary({ name, explanation, timezone, memory, apply, budget, paused, nextAt, lastRun }) {
  const business = memory
    ? `${apply ? "Curates" : "Dry run on"} ${memoryName(memory)}`
    : "Discussion";
  return h(
    "div",
    h("h2.title", name),
    facts(`${explanation} (${timezone})`, business, `Up to ${dollars(budget)} a run`),
    facts(
      paused ? status("paused") : nextAt && ["Next ", when(nextAt)],
      lastRun ? latest(lastRun) : "Not run yet",
      // Only the meeting's own page can say whether one that ran its course left anything undone.
      lastRun && lastRun.outcome !== "completed" && status(lastRun.outcome ?? "live"),
    ),
    lastRun?.error && callout("stop", "Its last run failed.", lastRun.error),
  );
}

function latest({ meetingId, startedAt }) {
  const text = ["Last run ", when(startedAt)];
  return meetingId ? h("a", { href: `#/meetings/${meetingId}` }, text) : text;
}
