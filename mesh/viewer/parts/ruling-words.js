// How a ruling is put to a person: what each verdict is called, what it would do, and what it did.

import { h } from "../core/dom.js";
import { clip, verdictName } from "../core/words.js";
import { excerptDifferences } from "./difference.js";

const EXCERPT = 60;
const SENTENCE = 160;

/** In the order in which they are offered, each with what it does if it changes nothing. */
const ON_A_CONTRADICTION = new Map([
  ["a_supersedes_b", ["A is true", "Changes nothing, since B is read-only"]],
  ["b_supersedes_a", ["B is true", "Changes nothing, since A is read-only"]],
  ["distinct", ["Both are true", "They do not conflict. Both stay"]],
  ["contradiction", ["Cannot tell", "Both stay, and count as an open contradiction"]],
]);

/** A doubt is already in the memory, as marks, when it comes to a person. */
export const marksADoubt = ({ status, change }) => status === "applied" && change?.op === "doubt";

function isContradiction({ kind, action, ballots }) {
  const flagged = ballots.some(({ verdict }) => verdict === "contradiction");
  return kind === "statements" && (flagged || action === "conflict");
}

export function rulingName(verdict, decision) {
  const plain = isContradiction(decision) && ON_A_CONTRADICTION.get(verdict)?.[0];
  return plain || verdictName(verdict, decision);
}

/** The record's account of a split names verdicts by their keys, as in "2 b_covers_a". */
export function inPlainWords(note) {
  return note.replace(
    /(?<=^The jury split: .*)\b[ab]_(covers|supersedes)_[ab]\b/g,
    (key) => `for ${verdictName(key)}`,
  );
}

/** Each choice as { verdict, name, detail }. */
export function choicesOn(decision) {
  const first = isContradiction(decision) ? [...ON_A_CONTRADICTION.keys()] : [];
  const place = ({ verdict }) => (first.includes(verdict) ? first.indexOf(verdict) : first.length);
  return decision.choices
    .toSorted((one, other) => place(one) - place(other))
    .map(({ verdict, effect }) => {
      const idle = first.includes(verdict) ? ON_A_CONTRADICTION.get(verdict)[1] : "Changes nothing";
      const onDoubt = marksADoubt(decision) && (effect ? "The marks stay" : "Lifts the marks");
      const detail = onDoubt || (effect ? effectInBrief(effect, decision) : idle);
      return { verdict, name: rulingName(verdict, decision), detail };
    });
}

/** Where one statement gives way to another, it quotes the words in which the two differ. */
export function effectInBrief({ sentence, removed, kept, added }, { kind, statements }) {
  const heirs = [...kept, ...added];
  const wordings = new Set([...statements.map(({ text }) => text), ...added]);
  const reworded = ["statements", "rewrites"].includes(kind) && wordings.size > 1;
  const oneForOne = reworded && removed.length === 1 && heirs.length === 1;
  if (!oneForOne) return clip(sentence[0].toUpperCase() + sentence.slice(1), SENTENCE);
  const [lost, heir] = excerptDifferences(removed[0], heirs[0], EXCERPT).map((text) =>
    h("q", text),
  );
  if (added.length) return ["Replaces ", lost, " with ", heir];
  const side =
    statements.length === 2 && "AB"[statements.findIndex(({ text }) => text === removed[0])];
  return [side ? `Retires ${side}, ` : "Retires ", lost];
}

/** "m4, on Staging", since every meeting has an m4. */
export function motionName({ motionId, statements, entities, terms, question }) {
  const about = statements[0]?.subject || [...entities, ...terms].join(", ") || question;
  return `${motionId}, on ${clip(about, 40)}`;
}

/** What came of a ruling, as a tone and a sentence. */
export function outcomeOf(decision) {
  const { status, queued, note, kind } = decision;
  if (queued) return ["ready", "It will be written as soon as the memory is free."];
  if (status === "carried") return ["ready", "It is not written yet."];
  if (status === "stale") return ["stop", `Nothing was written. ${note}`];
  if (kind === "claims")
    return ["good", marksADoubt(decision) ? "The marks stand." : "Nothing is marked."];
  return [
    "good",
    status === "applied" ? "It is written to the memory." : "The memory stays as it is.",
  ];
}
