// The memory's health before the meeting, and after its writes.

import { h } from "../core/dom.js";
import { MEASURES, movement } from "../parts/measures.js";

export function memoryHealth({ health: { before, after } }) {
  if (!before) return null;
  const item = (each) => h("div", h("dt.fine", each.name), h("dd", movement(each, before, after)));
  return h(
    "section.vitals.card",
    { "aria-label": "The memory's health" },
    h("header", h("h2", after ? "The memory, before and after" : "The memory, as found")),
    h("dl", MEASURES.map(item)),
  );
}
