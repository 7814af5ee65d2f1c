// The order of business: each phase, and the time left in the current one.

import { h } from "../core/dom.js";
import { countdown, fromNow, phaseName } from "../core/words.js";

const DAY_MS = 86_400_000;

export function phases(meeting, now, turn) {
  const step = (phase, index) => {
    const current = index === meeting.position && !meeting.ending;
    return h(
      "li",
      {
        class: index <= meeting.position && "reached",
        title: phase.description,
        "aria-current": current ? "step" : null,
      },
      h(
        "span.name",
        phaseName(phase.name),
        current && meeting.attempt > 1 && `, try ${meeting.attempt}`,
      ),
      current &&
        timeLeft(meeting.balloting?.deadline ?? meeting.deadline ?? meeting.turnDeadline, now),
    );
  };
  return [
    h("ol.phases", { "aria-label": "Phases" }, meeting.phases.map(step)),
    meeting.position < 0 && !meeting.ending && h("p.before", waiting(meeting, now, turn)),
  ];
}

export function timeLeft(deadline, now) {
  return deadline && h("span.timer", { role: "timer" }, countdown(Date.parse(deadline) - now));
}

function waiting({ startsAt, spec }, now, turn) {
  const left = Date.parse(startsAt) - now;
  if (left > DAY_MS) return `It starts ${fromNow(startsAt)}.`;
  if (left > 0) return ["It starts in ", timeLeft(startsAt, now)];
  if (turn?.ahead) {
    const link = h("a", { href: `#/meetings/${turn.ahead.meetingId}` }, turn.ahead.title);
    return ["Waiting for ", link, ", which has the memory."];
  }
  if (turn?.waiting) return "Waiting for a write to the memory to end.";
  return spec.memory ? "Reading the memory and drawing up the docket…" : "About to start…";
}
