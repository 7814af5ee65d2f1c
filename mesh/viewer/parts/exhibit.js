// What a motion is about: in brief for a list, or side by side, with the differences marked.

import { h } from "../core/dom.js";
import { clip, count } from "../core/words.js";
import { dated } from "./dated.js";
import { excerptDifferences, markDifferences } from "./difference.js";

const GIST_LENGTH = 220;
const MOST_PANELS = 12;

/** A motion from the events, in the shape that the API gives a decision. */
export function matterOf({ question, kind, exhibit }) {
  const names = (things = []) => things.map((thing) => thing.name);
  const { statements = [], entities, terms } = exhibit;
  return { question, kind, statements, entities: names(entities), terms: names(terms) };
}

/** The two things that the motion compares, if it compares two. */
function pairOf({ kind, statements, entities, terms }) {
  const named = (names) => names.map((text) => ({ text }));
  const things = { statements, entities: named(entities), vocabulary: named(terms) }[kind];
  if (kind !== "statements") return things?.slice(0, 2); // Any others are further spellings.
  return things.length === 2 && things[0].text !== things[1].text ? things : null;
}

function compared([{ text: one }, { text: other }], { kind }, length) {
  // Names that are spelt alike differ in a letter or two, which a whole marked word would hide.
  const start = (text) => text.slice(0, 3).toLowerCase();
  const byLetter = kind !== "statements" && start(one) === start(other);
  return length
    ? excerptDifferences(one, other, length, byLetter)
    : markDifferences(one, other, byLetter);
}

/** A and B in about `length` letters each, or null if the motion does not compare two things. */
export function pairInBrief(matter, length) {
  const pair = pairOf(matter);
  return pair?.length === 2 ? compared(pair, matter, length) : null;
}

export function gist(matter) {
  const pair = pairInBrief(matter, GIST_LENGTH);
  if (pair) return pair.map((text, side) => line("AB"[side], text));
  const [first] = matter.statements;
  if (matter.kind === "statements") {
    return line(`${matter.statements.length}×`, clip(first.text, GIST_LENGTH));
  }
  return [
    h("p.quoted", clip(matter.question, GIST_LENGTH)),
    matter.kind === "noise" && line("›", clip(first.text, GIST_LENGTH)),
    matter.kind === "links" && line("›", clip(matter.entities.join(", "), GIST_LENGTH)),
  ];
}

function line(letter, text) {
  return h("p.line", h("span.letter", letter), " ", h("span.quoted", text));
}

export function headline(matter) {
  const subject = matter.statements[0]?.subject;
  if (matter.kind !== "statements") return matter.question;
  const what = pairOf(matter)
    ? "Two statements"
    : `${matter.statements.length} copies of a statement`;
  return subject ? `${what} on ${clip(subject, 80)}` : what;
}

export function sideBySide(decision) {
  const pair = pairOf(decision);
  if (pair) {
    const texts = compared(pair, decision);
    const sides = pair.map((thing, side) =>
      panel("AB"[side], texts[side], thing, fate(decision, thing)),
    );
    return h("div.exhibit.halves", sides);
  }
  const { kind, statements, entities } = decision;
  const panels =
    kind === "statements"
      ? [panel(count(statements.length, "copy", "copies"), statements[0].text, statements[0])]
      : [
          ...statements.slice(0, MOST_PANELS).map((each) => panel(each.subject, each.text, each)),
          ...entities.slice(0, MOST_PANELS).map((name) => panel("Entity", name)),
        ];
  return panels.length > 0 && h("div.exhibit.halves", panels);
}

function fate({ effect, status }, { text }) {
  if (!["carried", "applied"].includes(status) || !effect) return null;
  if (effect.kept.includes(text) || !effect.removed.includes(text)) return "Stays";
  return status === "applied" ? "Retired" : "To be retired";
}

function panel(name, text, { time } = {}, outcome = null) {
  const tone = outcome === "Stays" ? "good" : "stop";
  return h(
    "figure.side.card.padded",
    h(
      "figcaption",
      h("span.eyebrow", name),
      time && h("span.fine", dated("Recorded", time, { withTime: true })),
      outcome && h("span.tag", { "data-tone": tone }, outcome),
    ),
    h("blockquote.quoted", text),
  );
}
