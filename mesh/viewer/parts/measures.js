// The measures of a memory's health, and how each is read.

import { h } from "../core/dom.js";
import { number, percent } from "../core/words.js";

const measure = (key, name, { fault = true, format = number } = {}) => ({
  key,
  name,
  fault,
  format,
});

/** Less of a `fault` is better. The others are sizes, which are neither good nor bad. */
export const MEASURES = [
  measure("statements", "Statements", { fault: false }),
  measure("likelyDuplicates", "Likely duplicates"),
  measure("openContradictions", "Open contradictions"),
  measure("orphans", "Orphans"),
  measure("danglingRelations", "Dangling relations"),
  measure("vocabularySize", "Vocabulary", { fault: false }),
  measure("usedOnce", "Terms used once", { format: percent }),
];

function reading({ key, format }, health) {
  return health[key] === null ? "–" : format(health[key]);
}

/** "25 → 19", or just the reading if it stood still. */
export function movement(each, before, after) {
  const [was, now] = [before[each.key], after?.[each.key] ?? null];
  if (was === null || now === null || was === now) return h("strong", reading(each, before));
  const tone = !each.fault ? null : now < was ? "good" : "doubt";
  return [
    h("span.muted", `${each.format(was)} → `),
    h("strong.moved", { "data-tone": tone }, each.format(now)),
  ];
}
