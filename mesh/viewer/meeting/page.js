// A meeting, live or replayed. All of it is drawn from the fold of its events.

import { get, path, serverNow } from "../core/api.js";
import { h } from "../core/dom.js";
import { follow } from "../core/feed.js";
import { bench } from "./bench.js";
import { Changes } from "./changes.js";
import { Docket } from "./docket.js";
import { Meeting } from "./fold.js";
import { Heading } from "./heading.js";
import { memoryHealth } from "./health.js";
import { minutes } from "./minutes.js";
import { phases } from "./phases.js";
import { Readings } from "./readings.js";
import { Replay } from "./replay.js";
import { Transcript } from "./transcript.js";

const REDRAW_MS = 80;
const TICK_MS = 1_000;

export async function meetingPage(visit) {
  const events = [];
  const latest = new Meeting();
  const transcript = new Transcript(visit, draw);
  const changes = new Changes(visit, draw);
  const readings = new Readings(draw);
  const docket = new Docket(transcript, changes, draw);
  const heading = new Heading(visit, draw);
  const replay = new Replay(visit, events, draw);
  let due = null;
  let turn = null;
  let asking = false;

  // Waiting for another meeting leaves no event in this one, so the server is asked.
  async function askWhoseTurn() {
    const { spec, position, ending, startsAt } = latest;
    if (asking || !spec.memory || position >= 0 || ending) return;
    if (Date.parse(startsAt) > serverNow()) return;
    asking = true;
    turn = await get(path`meetings/${latest.id}/turn`).catch(() => null);
    draw();
    await visit.pause(TICK_MS);
    asking = false;
  }

  function draw() {
    clearTimeout(due);
    due = null;
    if (visit.over) return;
    latest.advance(events);
    askWhoseTurn();
    const meeting = replay.meeting ?? latest;
    const now = replay.meeting ? Date.parse(meeting.at) : serverNow();
    visit.show(
      meeting.spec.title,
      heading.view(latest, Boolean(replay.meeting), turn),
      !replay.meeting && [changes.view(latest), minutes(latest)],
      h(
        "section.floor.card",
        { "aria-label": "The floor" },
        phases(meeting, now, replay.meeting ? null : turn),
        bench(meeting, now),
      ),
      h(
        "div.proceedings",
        { class: !meeting.spec.memory && "discussion" },
        h("div.stack", readings.view(meeting), docket.view(meeting), memoryHealth(meeting)),
        transcript.view(meeting),
      ),
      latest.ending && replay.view(),
    );
    if (!latest.ending) due = setTimeout(draw, TICK_MS);
  }

  // However fast events come, the page is drawn a dozen times a second at most.
  let gathering = false;
  async function drawSoon() {
    if (gathering) return;
    gathering = true;
    await visit.pause(latest.seq ? REDRAW_MS : 0);
    gathering = false;
    const arrived = latest.seq ? events.slice(latest.seq) : [];
    if (arrived.some(({ type }) => ["decision_made", "ruled"].includes(type))) visit.recount();
    draw();
  }

  await follow(visit, visit.id, events, drawSoon);
}
