// Agreement between each pair of jurors. It is a shaded table, which a screen reader can walk.

import { h } from "../core/dom.js";
import { number, percent } from "../core/words.js";
import { medallion } from "../parts/marks.js";

export function agreement(names, pairs) {
  if (!pairs.length) return h("p.muted", "No two jurors have voted on the same motion yet.");
  const cell = (one, other) => {
    const pair =
      one !== other && pairs.find(({ jurors }) => jurors.includes(one) && jurors.includes(other));
    if (!pair) return h("td.blank");
    return h(
      "td",
      { vars: { share: pair.agreement } },
      h("strong", percent(pair.agreement)),
      h("span", `${number(pair.agreed)} of ${number(pair.shared)}`),
    );
  };
  const column = (name) =>
    h("th", { scope: "col", title: name }, medallion(name, names), h("span.unseen", name));
  const row = (name) =>
    h(
      "tr",
      h("th", { scope: "row" }, h("span", medallion(name, names), name)),
      names.map((other) => cell(name, other)),
    );
  return h(
    "div.scrolls",
    h(
      "table.matrix",
      { vars: { columns: names.length } },
      h("thead", h("tr", h("td"), names.map(column))),
      h("tbody", names.map(row)),
    ),
  );
}
