// What the jurors were shown of a motion. Its form belongs to the kind, so it is an outline.

import { h } from "../core/dom.js";
import { label } from "../core/words.js";

/** A pair of statements is all on the page already. */
export function shownToJurors({ kind, exhibit }) {
  if (kind === "statements" || !Object.keys(exhibit).length) return null;
  return h(
    "section.shown.card",
    h("header", h("h2", "What the jurors were shown")),
    outline(exhibit),
  );
}

function outline(value) {
  if (Array.isArray(value))
    return value.length
      ? h(
          "ul",
          value.map((each) => h("li", outline(each))),
        )
      : "None";
  if (typeof value === "boolean") return value ? "Yes" : "No";
  if (value?.constructor !== Object) return h("span.quoted", value ?? "None");
  const name = (key) => label(key.replace(/[A-Z]/g, (capital) => `_${capital.toLowerCase()}`));
  return h(
    "dl",
    Object.entries(value).map(([key, each]) => [h("dt.fine", name(key)), h("dd", outline(each))]),
  );
}
