// A finished discussion's result: its agenda, what was agreed, who dissented, and what is open.

import { h } from "../core/dom.js";
import { withCitations } from "../parts/citations.js";
import { medallion, status, verdict } from "../parts/marks.js";
import { dissenters } from "./fold.js";

const MOST_LISTED = 50;

/** The agenda's topics and the jurors' own motions, by what came of them. */
export function outcomes({ spec, motions }) {
  const general = [...motions.values()].filter((motion) => motion.kind === "general");
  const moved = new Set(general.map((motion) => motion.topic));
  return {
    general,
    agreed: general.filter(({ tally }) => tally?.result === "carried"),
    undecided: general.filter(({ tally }) => tally?.result !== "carried"),
    unmoved: spec.memory ? [] : spec.agenda.filter(({ topic }) => !moved.has(topic)),
  };
}

export function minutes(meeting) {
  const { general, agreed, undecided, unmoved } = outcomes(meeting);
  if (!meeting.ending || !(general.length + unmoved.length)) return null;
  const dissents = general.flatMap((motion) =>
    (motion.rounds.at(-1) ?? [])
      .filter((ballot) => dissenters(motion).includes(ballot.juror))
      .map((ballot) => dissent(meeting, motion, ballot)),
  );
  const topic = ({ topic, description }) => {
    const on = (motion) => motion.topic === topic;
    const settled = agreed.some(on) && !undecided.some(on);
    return h(
      "li",
      h("p.quoted", topic, " ", settled ? status("decided") : status("hung", "Unresolved")),
      description && h("p.fine", description),
    );
  };
  return h(
    "section.minutes.card",
    { "aria-label": "Result" },
    h("header", h("h2", "Result")),
    part("Agenda", meeting.spec.agenda.map(topic)),
    part("Agreements", agreed.map(agreement), "Nothing was agreed."),
    part("Dissent", dissents),
    part("Unresolved", [
      ...undecided.map((motion) => unresolved(meeting, motion)),
      ...unmoved.map((item) => undrafted(meeting, item)),
    ]),
  );
}

function part(name, items, otherwise) {
  if (!items.length && !otherwise) return null;
  const rest = items.length - MOST_LISTED;
  return h(
    "section",
    { "aria-label": name, "data-key": name },
    h("h3.eyebrow", name),
    h(
      "div",
      items.length ? h("ol", items.slice(0, MOST_LISTED)) : h("p.muted", otherwise),
      rest > 0 && h("p.fine", `And ${rest} more, which the ballots below list.`),
    ),
  );
}

function resolution({ topic, question }) {
  return [topic && topic !== question && h("p.fine", topic), h("p.quoted", question)];
}

function votes({ counts }) {
  const cast = Object.entries(counts).filter(([, total]) => total);
  return cast.map(([option, total]) => `${total} for ${option}`).join(", ");
}

function agreement(motion) {
  const { tally } = motion;
  return h(
    "li",
    resolution(motion),
    h("p.fine", verdict(tally.verdict, motion), " ", votes(tally)),
  );
}

function dissent(meeting, motion, ballot) {
  const about = h("span.fine", `on ${motion.topic ?? motion.question}`);
  return h("li", position(meeting, motion, ballot, about));
}

function position({ names, evidence }, motion, ballot, about) {
  return h(
    "div.turn",
    medallion(ballot.juror, names),
    h("header", h("strong", ballot.juror), verdict(ballot.verdict, motion), about),
    h("p.quoted", withCitations(ballot.reason, evidence)),
  );
}

function unresolved(meeting, motion) {
  const { tally } = motion;
  let cause = "The meeting ended before it was decided.";
  if (tally?.result === "hung") cause = `The jury did not agree: ${votes(tally)}.`;
  if (tally?.result === "failed") cause = "Too few valid ballots were cast.";
  // In a tie nobody is listed under Dissent, so every side's reason is given here.
  const tied = tally?.result === "hung" && !dissenters(motion).length;
  const sides = tied ? motion.rounds.at(-1).filter((ballot) => ballot.verdict) : [];
  return h(
    "li",
    resolution(motion),
    h("p.fine", cause),
    sides.map((ballot) => position(meeting, motion, ballot)),
  );
}

function undrafted({ failedDrafts }, { topic }) {
  const failed = failedDrafts.filter((each) => each.topic === topic).map((each) => each.juror);
  const cause = failed.length ? ` ${failed.join(", ")} tried and failed.` : "";
  return h("li", h("p.quoted", topic), h("p.fine", `No resolution was drafted.${cause}`));
}
