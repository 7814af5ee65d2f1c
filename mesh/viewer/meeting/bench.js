// The seats, who has the floor, quorum, and what has been spent.

import { h } from "../core/dom.js";
import { count, dollars, number } from "../core/words.js";
import { medallion } from "../parts/marks.js";
import { timeLeft } from "./phases.js";

const NEARLY_SPENT = 0.8;

export function bench(meeting, now) {
  const seats = [...meeting.seats.values()].map((each) => seat(meeting, each, now));
  return h(
    "div.bench",
    h("ul.seats", { "aria-label": "Seats" }, seats),
    h("dl.gauges", quorum(meeting), spend(meeting)),
  );
}

function seat(meeting, juror, now) {
  const speaking = meeting.speaker === juror.name;
  const away = juror.left || !(meeting.gathering ? juror.joined : juror.seated);
  return h(
    "li.seat",
    { "data-key": juror.name, class: speaking ? "speaking" : away && "away" },
    medallion(juror.name, meeting.names),
    h(
      "div",
      h("strong", juror.name),
      juror.joined && h("p.model.fine", { title: juror.model }, provider(juror)),
      h(
        "p.doing.fine",
        doing(meeting, juror),
        speaking && [" ", timeLeft(meeting.turnDeadline, now)],
      ),
    ),
  );
}

/** A configured juror always names its model, even where its maker is not known. */
function provider({ family, model }) {
  const known = [family !== "unknown" && family, model?.split("/").at(-1)].filter(Boolean);
  return known.join(" · ") || "outside agent";
}

function doing(meeting, juror) {
  const { balloting, ending, gathering } = meeting;
  if (juror.left) return "Left the meeting";
  if (!juror.joined) return gathering && !ending ? "Invited" : "Absent";
  if (gathering) return juror.ready ? "Ready" : "Joined";
  if (!juror.seated) return "Absent";
  if (meeting.speaker === juror.name) return "Has the floor";
  if (meeting.reading === "open" && meeting.readers.includes(juror.name)) {
    const parts = [...meeting.readings.values()];
    const read = parts.filter(({ reported }) => reported.has(juror.name)).length;
    return `Read ${number(read)} of ${count(parts.length, "part")}`;
  }
  if (balloting) return `Voted on ${number(juror.returned)} of ${number(balloting.asked)}`;
  if (!ending) return juror.ready ? "Ready to move on" : "Listening";
  if (meeting.readers.includes(juror.name)) {
    return juror.canArgue ? "Reads, votes and argues" : "Reads and votes";
  }
  return juror.canArgue ? "Votes and argues" : "Votes, but cannot argue";
}

function quorum({ spec, present, ending, gathering }) {
  const needed = spec.requiredForQuorum ?? spec.invitedParticipants.length;
  const families = new Set(present.map((juror) => juror.family)).size;
  const met = present.length >= needed && families >= spec.voting.families;
  const familiesNeeded = spec.voting.families > 1 ? `, of ${spec.voting.families} needed` : "";
  return gauge({
    name: "Quorum",
    value: [h("strong", present.length), ` of ${needed} needed`],
    share: present.length / needed,
    tone: met ? "good" : gathering && !ending ? "doubt" : "stop",
    detail: count(families, "model family", "model families") + familiesNeeded,
  });
}

function spend({ spec: { budget }, spend: { usd, tokens, calls } }) {
  // A model with no known price costs $0, and is held by the limit on tokens.
  const share = Math.max(usd && usd / budget.usd, tokens && tokens / budget.tokens);
  return gauge({
    name: "Spent",
    value: [h("strong", dollars(usd)), ` of ${dollars(budget.usd)}`],
    share: Math.min(share, 1),
    tone: share >= NEARLY_SPENT ? "doubt" : "good",
    detail: count(calls, "call") + (tokens ? `, ${count(tokens, "token")}` : ""),
  });
}

function gauge({ name, value, share, tone, detail }) {
  return h(
    "div.gauge",
    h("dt.eyebrow", name),
    h(
      "dd",
      h("p", value),
      h("span.meter", { "data-tone": tone, vars: { share } }),
      h("p.fine", detail),
    ),
  );
}
