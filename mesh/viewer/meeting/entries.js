// How each kind of event reads in the transcript.

import { h } from "../core/dom.js";
import {
  clip,
  count,
  duration,
  label,
  percent,
  phaseName,
  timeOfDay,
  verdictName,
} from "../core/words.js";
import { withCitations } from "../parts/citations.js";
import { ballotMark, medallion } from "../parts/marks.js";
import { actionName } from "./findings.js";

const REMARKS = {
  left: ({ actor, data }) => `${actor} left: ${data.reason}`,
  turn_missed: ({ data }) => `${data.speaker} let its turn pass.`,
  readings_opened: ({ parts }) =>
    `The jurors read ${count(parts, "part")} of the memory, each on its own.`,
  readings_closed: ({ data }) =>
    `The findings are unsealed${data.missing ? `, with ${count(data.missing, "report")} missing` : ""}.`,
  finding_dropped: ({ data }) => `A finding by ${data.juror} is not heard. ${data.cause}`,
  amendment_settled: ({ data }) =>
    data.motion
      ? `${data.motionId} is amended, and is now a rewrite.`
      : `${data.motionId} stands as it was. ${data.cause}`,
  draft_failed: ({ actor, data }) => `${actor} could not draft a resolution on “${data.topic}”.`,
  juror_waiting: ({ actor, data }) => `${actor} waits ${duration(data.seconds)}: ${data.reason}`,
  ballots_opened: ({ data }) =>
    `${label(data.stage)} sealed ballots open on ${count(data.motionIds.length, "motion")}.`,
  ballots_closed: ({ data }) =>
    `The seals are broken${data.missing ? `, with ${count(data.missing, "ballot")} missing` : ""}.`,
  debate_closed: ({ data }) => `Debate closed: ${data.reason}`,
  meeting_resumed: () => "The meeting resumed, and its clocks started again.",
  ruled: ({ actor, data: { motionId, verdict, note } }, { motions }) =>
    `${actor} ruled on ${motionId}: ${verdictName(verdict, motions.get(motionId))}. ${note}`,
  write_ended: ({ actor, data }) =>
    `${data.motionId} ${data.status}${actor ? ` by ${actor}` : ""}. ${data.note}`,
};

const VIEWS = {
  phase_started: ({ data }) => h("h3.divider.eyebrow", phaseName(data.name)),
  meeting_ended: ({ data }) => [h("h3.divider.eyebrow", "Adjourned"), h("p.remark", data.reason)],
  spoke: speech,
  tool_called: toolCall,
  evidence_fetched: fetched,
  motion_lodged: ({ data: { motion } }) => [
    h("h3.divider.eyebrow", `${actionName(motion.action)}, found by ${motion.finders.join(", ")}`),
    h("p.quoted", motion.exhibit.found?.reason),
    motion.objections.map((objection) =>
      h("p.objection.fine", h("span.tag", { "data-tone": "stop" }, "Objection"), " ", objection),
    ),
  ],
  amendment_moved: (entry, context) =>
    turn(
      entry,
      context,
      h("p.quoted", entry.data.reason),
      entry.data.text.map((text) => h("p.quoted", h("span.eyebrow", "Amends to "), text)),
    ),
  motion_proposed: (entry, context) =>
    turn(entry, context, h("p.quoted", h("span.eyebrow", "Moves "), entry.data.motion.question)),
  ballots_revealed: ({ data, revealed }, { meeting }) => [
    h("h3.divider.eyebrow", `Ballots on ${data.motionId}, round ${data.round}`),
    revealed.map((ballot) =>
      h(
        "article.turn",
        medallion(ballot.juror, meeting.names),
        h(
          "header",
          h("strong", ballot.juror),
          ballotMark(ballot, meeting.motions.get(data.motionId)),
        ),
        h("p.quoted", withCitations(ballot.reason, meeting.evidence)),
      ),
    ),
  ],
};

/** `context` is { meeting, threaded, openMotion }. */
export function entryView(entry, context) {
  const content =
    VIEWS[entry.type]?.(entry, context) ??
    h("p.remark", REMARKS[entry.type](entry, context.meeting));
  return h("li", { "data-key": entry.seq }, content);
}

function turn({ actor, at, motionId, topic }, { meeting, threaded, openMotion }, ...body) {
  const thread = motionId
    ? h(
        "button.motion-id",
        { onclick: () => openMotion(motionId), title: "Show this thread" },
        motionId,
      )
    : topic && h("span.fine", `on ${clip(topic, 40)}`);
  return h(
    "article.turn",
    medallion(actor, meeting.names),
    h(
      "header",
      h("strong", actor),
      !threaded && thread,
      h("time.fine", { datetime: at }, timeOfDay(at)),
    ),
    body,
  );
}

function speech(entry, context) {
  const { answers, data, score } = entry;
  return turn(
    entry,
    context,
    answers && h("p.answers.fine", `To ${answers.actor}: ${clip(answers.data.content, 90)}`),
    h("p.speech.quoted", withCitations(data.content, context.meeting.evidence, score?.unfetched)),
    score &&
      h("p.scores.fine", gauge("Relevance", score.relevance), gauge("Novelty", score.novelty)),
  );
}

function gauge(name, share) {
  return h(
    "span",
    h("span.meter", { "data-tone": "plain", vars: { share } }),
    `${name} ${percent(share)}`,
  );
}

function toolCall(entry, context) {
  const { tool, result, error, seconds } = entry.data;
  const outcome = error ? h("span.tag", { "data-tone": "stop" }, "Failed") : duration(seconds);
  return turn(
    entry,
    context,
    h(
      "details.evidence",
      h("summary", "Called ", h("code", tool), " ", outcome),
      toolArguments(entry.data.arguments),
      result ? evidence(result) : h("p", error),
    ),
  );
}

/** A model wrote them, so they need not be a JSON object, or JSON at all. */
function toolArguments(written) {
  try {
    const shown = (value) => (typeof value === "string" ? value : JSON.stringify(value));
    const given = JSON.parse(written);
    if (given?.constructor !== Object) return h("p", written);
    return Object.entries(given).map(([name, value]) =>
      h("p", h("strong", `${name} `), shown(value)),
    );
  } catch {
    return h("p", written);
  }
}

function fetched({ data }) {
  return h(
    "details.evidence",
    h("summary", `${count(data.evidence.length, "piece")} of evidence fetched`),
    data.evidence.map(evidence),
    data.missing.length > 0 && h("p", `No answer from: ${data.missing.join(", ")}.`),
  );
}

function evidence({ id, source, text, links }) {
  return h(
    "div.piece",
    h("p", h("strong", id), ` ${source}`),
    h("p.quoted", text),
    links.map((statement) => h("p", `Nearest in memory: ${statement}`)),
  );
}
