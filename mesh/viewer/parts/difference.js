// Marks the words, or the letters, in which two texts differ.

import { h } from "../core/dom.js";
import { clip } from "../core/words.js";

const MOST_COMPARISONS = 1_000_000;

// Signs and inner punctuation stay in a word, so that 5.1 differs from 51, and -3 from 3.
const WORD = /([-+]?[\p{L}\p{N}\p{M}]+(?:[-.,:/'’_][\p{L}\p{N}\p{M}]+)*|\S)/u;
const LETTER = /(\P{M}\p{M}*)/u;

/** Both texts as nodes, with whatever the other lacks in `mark`. Case counts only `byLetter`. */
export function markDifferences(one, other, byLetter = false) {
  return differences(one, other, byLetter).map(nodes);
}

/** The same in about `length` letters each. What they share is cut first, however late they part. */
export function excerptDifferences(one, other, length, byLetter = false) {
  return differences(one, other, byLetter).map((runs) => nodes(shortened(runs, length)));
}

function nodes(runs) {
  return runs.map(({ mark, text }) => (mark ? h("mark", text) : text));
}

function shortened(runs, length) {
  if (runs.reduce((sum, { text }) => sum + text.length, 0) <= length) return runs;
  const marks = runs.filter(({ mark }) => mark);
  const spare = marks.reduce((left, { text }) => left - text.length, length);
  // What is spare is shared out around the marks. A full stop after the last needs none of it.
  const sides = Math.max(1, marks.length * 2 - (runs.at(-1).text.length < 4));
  const context = Math.round(Math.max(length / 4, spare / (sides + 0.5)));
  const start = (text) => text.slice(0, context).replace(/\s+\S*$|\p{Cs}$/u, "");
  const end = (text) => text.slice(-context).replace(/^\S*\s+(?=\S)|^\p{Cs}/u, "");
  let room = length;
  return runs.flatMap(({ mark, text }, index) => {
    if (room <= 0) return [];
    const [before, after] = [index > 0, index < runs.length - 1];
    if (mark || runs.length === 1) text = clip(text, Math.max(room, context));
    else if (text.length > context * (before + after)) {
      text = `${before ? start(text) : ""}…${after ? end(text) : ""}`;
    }
    room -= text.length;
    const cut = room <= 0 && after && !text.endsWith("…");
    return [{ mark, text }, ...(cut ? [{ text: "…" }] : [])];
  });
}

/** Each text as runs of { mark, text }. */
function differences(one, other, byLetter) {
  const pieces = [one, other].map((text) => text.split(byLetter ? LETTER : WORD));
  const plain = (word) => (byLetter ? word : word.toLowerCase());
  const words = pieces.map((each) => each.filter((_, index) => index % 2).map(plain));
  const shared = sharedPlaces(...words);
  return pieces.map((each, side) => runsOf(each, shared[side]));
}

/** For each side, the places of the longest run of words that both have in the same order. */
function sharedPlaces(one, other) {
  if (one.length * other.length > MOST_COMPARISONS) {
    return [placesOf(one, new Set(other)), placesOf(other, new Set(one))];
  }
  const longest = Array.from({ length: one.length + 1 }, () => new Uint16Array(other.length + 1));
  for (let i = one.length - 1; i >= 0; i--) {
    for (let j = other.length - 1; j >= 0; j--) {
      const skipping = Math.max(longest[i + 1][j], longest[i][j + 1]);
      longest[i][j] = one[i] === other[j] ? longest[i + 1][j + 1] + 1 : skipping;
    }
  }
  const shared = [new Set(), new Set()];
  for (let i = 0, j = 0; i < one.length && j < other.length; ) {
    if (one[i] === other[j]) {
      shared[0].add(i++);
      shared[1].add(j++);
    } else if (longest[i + 1][j] >= longest[i][j + 1]) i++;
    else j++;
  }
  return shared;
}

function placesOf(words, wanted) {
  return new Set(words.flatMap((word, place) => (wanted.has(word) ? [place] : [])));
}

/** `pieces` alternate between gaps and words. A gap inside a differing phrase joins its mark. */
function runsOf(pieces, shared) {
  const differs = (index) => index > 0 && index < pieces.length && !shared.has((index - 1) / 2);
  const runs = [];
  pieces.forEach((piece, index) => {
    const mark = index % 2 ? differs(index) : differs(index - 1) && differs(index + 1);
    if (runs.at(-1)?.mark === mark) runs.at(-1).text += piece;
    else runs.push({ mark, text: piece });
  });
  return runs.filter(({ text }) => text);
}
