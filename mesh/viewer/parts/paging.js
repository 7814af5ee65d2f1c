// Controls that choose a part of a long list.

import { h } from "../core/dom.js";
import { number } from "../core/words.js";

/** Steps through `total` items, `size` at a time. `go` takes the new offset. */
export function pager({ offset, size, total, go, name, back = "Previous", on = "Next" }) {
  if (total <= size && !offset) return null;
  const step = (text, to, disabled) =>
    h("button.button.small", { onclick: () => go(Math.max(0, to)), disabled }, text);
  const last = Math.min(total, offset + size);
  return h(
    "nav.pager",
    { "aria-label": name },
    step(back, offset - size, offset === 0),
    h("span", `${number(offset + 1)}–${number(last)} of ${number(total)}`),
    step(on, offset + size, last === total),
  );
}

/** `choices` are [value, text, count?]. */
export function filters(name, choices, chosen, choose) {
  const button = ([value, text, total]) =>
    h(
      "button",
      { "data-key": value, "aria-pressed": value === chosen, onclick: () => choose(value) },
      text,
      total !== undefined && [" ", h("span.count", number(total))],
    );
  return h("div.filters", { role: "group", "aria-label": name }, choices.map(button));
}
