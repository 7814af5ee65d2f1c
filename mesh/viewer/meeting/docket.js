// The grid of ballots: a row for each motion and a column for each juror, a page at a time.

import { h } from "../core/dom.js";
import { clip, count, verdictName } from "../core/words.js";
import { ballotMark, medallion, status } from "../parts/marks.js";
import { filters, pager } from "../parts/paging.js";
import { empty } from "../parts/states.js";
import { actionName, motionGist } from "./findings.js";
import { awaitsAPerson, dissenters } from "./fold.js";
import { writtenLater } from "./hunk.js";

const PAGE = 25;
const RESOLUTIONS = new Map(
  Object.entries({ yes: "carried", pass: "carried", no: "rejected", fail: "rejected" }),
);

const FILTERS = [
  ["all", "All", () => true],
  [
    "changes",
    "Changes",
    (motion) => ["carried", "applied", "undone"].includes(motion.decision?.status),
  ],
  ["split", "Split", ({ split, tally }) => split || tally?.result === "hung" || tally?.dissent.length],
  ["waiting", "For review", ({ decision }) => decision && awaitsAPerson(decision)],
  ["unheard", "Not heard", ({ decision }) => decision?.retry],
];

export class Docket {
  #filter = "all";
  #offset = 0;

  constructor(transcript, changes, redraw) {
    this.transcript = transcript;
    this.changes = changes;
    this.redraw = redraw;
  }

  view(meeting) {
    const all = [...meeting.motions.values()];
    const groups = FILTERS.map(([key, text, passes]) => ({
      key,
      text,
      motions: all.filter(passes),
    }));
    const offered = groups.filter(({ motions }) => motions.length);
    const chosen = offered.find(({ key }) => key === this.#filter) ?? groups[0];
    const total = chosen.motions.length;
    const offset = this.#offset < total ? this.#offset : 0;
    const choices = offered.map(({ key, text, motions }) => [key, text, motions.length]);
    return h(
      "section.docket.card",
      { "aria-label": "Ballots" },
      h(
        "header",
        h("h2", "Ballots"),
        offered.length > 1 &&
          filters("Motions shown", choices, chosen.key, (key) => this.#go(key, 0)),
      ),
      total ? this.#grid(meeting, chosen.motions.slice(offset, offset + PAGE)) : noMotions(meeting),
      pager({
        offset,
        size: PAGE,
        total,
        name: "Motions",
        go: (to) => this.#turnTo(chosen.key, to),
      }),
      meeting.survey?.backlog > 0 &&
        h(
          "p.backlog.fine",
          `${count(meeting.survey.backlog, "motion")} left for the next meeting.`,
        ),
    );
  }

  #go(filter, offset) {
    [this.#filter, this.#offset] = [filter, offset];
    this.redraw();
  }

  #turnTo(filter, offset) {
    this.#go(filter, offset);
    document.querySelector(".docket").scrollIntoView();
  }

  #grid(meeting, motions) {
    const { names } = meeting;
    const column = (name) =>
      h(
        "th.juror",
        { scope: "col", title: name },
        h("span", medallion(name, names), h("span", name)),
      );
    const table = h(
      "table.grid",
      { vars: { seats: names.length } },
      h(
        "thead",
        h(
          "tr",
          h("th", { scope: "col" }, "Motion"),
          names.map(column),
          h("th.result", { scope: "col" }, "Result"),
        ),
      ),
      h(
        "tbody",
        motions.map((motion) => this.#row(meeting, motion)),
      ),
    );
    return h("div.scrolls", table);
  }

  #row(meeting, motion) {
    const open = this.transcript.motionId === motion.id;
    const thread = h(
      "button.motion-id",
      {
        onclick: () => this.transcript.openMotion(open ? null : motion.id),
        "aria-pressed": open,
        "aria-label": `Thread of ${motion.id}`,
        title: "Show its reasons and debate",
      },
      motion.id,
    );
    const about = motion.exhibit.statements?.[0]?.subject || motion.topic || motion.kind;
    const cell = (name) =>
      h("td.ballot", medallion(name, meeting.names), h("div", ballot(motion, name)));
    return h(
      "tr",
      { "data-key": motion.id, class: open && "open" },
      h(
        "th",
        { scope: "row" },
        h("p.about", thread, about !== motion.question && h("span.fine", clip(about, 60))),
        motionGist(motion),
        provenance(motion),
      ),
      motion.settled
        ? h(
            "td.settled.fine",
            { colspan: meeting.names.length },
            "No ballots needed. ",
            motion.settled.basis,
          )
        : meeting.names.map(cell),
      h("td.result", result(meeting, motion, this.changes.writtenIn(motion.id))),
    );
  }
}

function provenance({ action, finders = [], objections, amended }) {
  return (
    finders.length > 0 &&
    h(
      "p.aside",
      `${actionName(action)}, found by ${finders.join(", ")}`,
      objections.length > 0 && [" ", h("span.tag", { "data-tone": "stop" }, "Objection")],
      amended && [" ", h("span.tag", { "data-tone": "ready" }, "Amended")],
    )
  );
}

function ballot(motion, juror) {
  const cast = motion.rounds.flatMap((round) => round.filter((each) => each.juror === juror));
  if (motion.sealed) {
    const sealed = motion.sealed.get(juror);
    if (sealed?.failure) return ballotMark(sealed);
    return sealed ? h("span.sealed", "Sealed") : h("span.awaited.fine", "Voting…");
  }
  if (!cast.length) return h("span.muted", { role: "img", "aria-label": "No ballot" }, "–");
  const [first, last] = [cast[0], cast.at(-1)];
  const changed = first.verdict && last.verdict && first.verdict !== last.verdict;
  return [
    h("span.revealed", { title: clip(last.reason, 400) }, ballotMark(last, motion)),
    changed && h("p.aside", "was ", h("s", verdictName(first.verdict, motion))),
    dissenters(motion).includes(juror) && h("p.aside.dissents", "dissents"),
  ];
}

function result(meeting, motion, writtenIn) {
  const { id, decision, tally, split, exhibit } = motion;
  if (decision && writtenIn) return writtenLater(writtenIn);
  if (decision) {
    const link = { href: `#/decisions/${meeting.id}-${id}`, title: "Open the decision" };
    return [
      h("a", link, decision.retry ? notHeard() : status(decision.status)),
      decision.ruledBy && h("p.aside", `ruled by ${decision.ruledBy}`),
    ];
  }
  // A motion on a memory has the guards still to pass, which may make anything of the tally.
  const guarded = Boolean(exhibit.fingerprint);
  if (tally?.result === "carried") {
    const word = guarded ? "agreed" : (RESOLUTIONS.get(tally.verdict) ?? "decided");
    return [status(word), h("p.aside", verdictName(tally.verdict, motion))];
  }
  if (tally?.result === "failed") return notHeard();
  if (tally) return status(tally.result === "hung" && guarded ? "split" : tally.result);
  return split ? status("split") : h("span.fine", meeting.ending ? "Not tried" : "Open");
}

function notHeard() {
  return status("kept", "Not heard");
}

function noMotions({ spec, survey, ending, reading }) {
  if (!ending && reading && reading !== "closed") {
    return empty("No motions yet", "The jurors' findings become motions once all have read.");
  }
  if (spec.memory && survey && ending?.outcome === "completed") {
    const known = survey.remembered
      ? `, and ${count(survey.remembered, "earlier verdict")} still stand`
      : "";
    return empty(
      "Nothing to decide",
      `${count(survey.statements, "statement")} were read${known}.`,
    );
  }
  if (ending) return empty("No motions", "The meeting ended before any was put.");
  return empty(
    "No motions yet",
    "Each appears here as it is put, and its ballots as they are sealed.",
  );
}
