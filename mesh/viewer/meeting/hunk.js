// One change of a meeting's diff: its lines among their neighbours, its reason and its standing.

import { h } from "../core/dom.js";
import { count, label, number } from "../core/words.js";
import { withCitations } from "../parts/citations.js";
import { markDifferences } from "../parts/difference.js";
import { status } from "../parts/marks.js";

const MOST_LINES = 40;

/** For each mark of a line: its sign, its element, and what it is called. */
const MARKS = {
  removed: ["−", "del", "Removed"],
  added: ["+", "ins", "Added"],
  disputed: ["?", "span", "Disputed"],
  kept: ["", "span", "Stays"],
  cited: ["", "span", "Evidence"],
  context: ["", "span", null],
};

const TITLES = {
  rewrite: "Rewrite",
  doubt: "Doubt",
  merge_entities: "One thing, two names",
  rename_term: "Synonyms",
  link: "New link",
  gather: "New topic",
  repoint: "Broken link",
  add: "New statement",
};

export function hunkView(change, buttons) {
  const { id, motionId, lines, reason, finders, status: standing, note } = change;
  const unmade = !["carried", "applied"].includes(standing) && !change.writtenIn;
  const rest = lines.length - MOST_LINES;
  return h(
    "li.hunk",
    { "data-key": id, class: unmade && "unmade" },
    h(
      "div.account",
      h(
        "header",
        h("a.motion-id", { href: `#/decisions/${id}`, title: "Open the decision" }, motionId),
        h("h3", titleOf(change)),
        standingOf(change),
      ),
      reason && h("p.quoted.reason", withCitations(reason)),
      finders.length > 0 && h("p.fine", `Found by ${finders.join(", ")}`),
      note && note !== reason && !change.writtenIn && h("p.fine", note),
      buttons && h("div.actions", buttons),
    ),
    h(
      "div.diff",
      lines.length ? rows(lines.slice(0, MOST_LINES)) : h("p.where.fine", `It ${change.sentence}.`),
      rest > 0 && h("p.where.fine", `and ${count(rest, "more line")}`),
    ),
  );
}

function titleOf({ op, kind, verdict }) {
  if (op !== "retire") return TITLES[op] ?? label(op);
  if (kind === "noise") return "Noise";
  return verdict?.includes("supersedes") ? "Out of date" : "Repeat";
}

function standingOf({ status: standing, writtenIn, deferred }) {
  if (writtenIn) return writtenLater(writtenIn);
  if (standing === "carried") return status("carried", deferred ? "Past the cap" : "Proposed");
  const words = { applied: "Written", undone: "Undone", stale: "Not written" };
  return status(standing === "applied" ? standing : "kept", words[standing] ?? "Rejected");
}

export function writtenLater(decisionId) {
  const link = { href: `#/decisions/${decisionId}`, title: "Open the decision that wrote it" };
  return h("a.elsewhere", link, status("applied", "Written later"));
}

function rows(lines) {
  const texts = new Map(lines.map((line) => [line, line.text]));
  const [removed, added] = ["removed", "added"].map((mark) =>
    lines.filter((line) => line.mark === mark),
  );
  if (removed.length === 1 && added.length === 1) {
    const [before, after] = markDifferences(removed[0].text, added[0].text);
    texts.set(removed[0], before).set(added[0], after);
  }
  return lines.map((line, index) => {
    const place = placeOf(line);
    const moved = place !== (index ? placeOf(lines[index - 1]) : "");
    const [sign, tag, name] = MARKS[line.mark];
    return [
      moved && h("p.where.fine", place),
      !moved && line.afterGap && h("p.gap.fine", { "aria-hidden": true }, "⋯"),
      h(
        "p.diff-line",
        { "data-mark": line.mark },
        h("span.sign", { "aria-hidden": true }, sign),
        h(`${tag}.quoted`, texts.get(line)),
        line.copies > 1 && h("span.fine", `×${number(line.copies)}`),
        name && h(tag === "span" ? "span.fine" : "span.unseen", name),
      ),
    ];
  });
}

function placeOf({ subject, context, location }) {
  const file = location.replace(/:\d+$/, "");
  return [...new Set([file || subject, ...context])].filter(Boolean).join(" › ");
}
