// Marks the words, or the letters, in which two texts differ.

import { h } from "../core/dom.js";

const MOST_COMPARISONS = 1_000_000;

// Signs and inner punctuation stay in a word, so that 5.1 differs from 51, and -3 from 3.
const WORD = /([-+]?[\p{L}\p{N}\p{M}]+(?:[-.,:/'’_][\p{L}\p{N}\p{M}]+)*|\S)/u;
const LETTER = /(\P{M}\p{M}*)/u;

/** Both texts as nodes, with whatever the other lacks in `mark`. Case counts only `byLetter`. */
export function markDifferences(one, other, byLetter = false) {
  const pieces = [one, other].map((text) => text.split(byLetter ? LETTER : WORD));
  const plain = (word) => (byLetter ? word : word.toLowerCase());
  const words = pieces.map((each) => each.filter((_, index) => index % 2).map(plain));
  const shared = sharedPlaces(...words);
  return pieces.map((each, side) => marked(each, shared[side]));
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
  for (let i = 0, j = 0; i < one.length && j < other.length;) {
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
function marked(pieces, shared) {
  const differs = (index) => index > 0 && index < pieces.length && !shared.has((index - 1) / 2);
  const runs = [];
  pieces.forEach((piece, index) => {
    const mark = index % 2 ? differs(index) : differs(index - 1) && differs(index + 1);
    if (runs.at(-1)?.mark === mark) runs.at(-1).text += piece;
    else runs.push({ mark, text: piece });
  });
  return runs.map(({ mark, text }) => (mark ? h("mark", text) : text));
}
