// The rulings whose change is not in the memory, and why not.

import { h } from "../core/dom.js";
import { count, memoryName } from "../core/words.js";
import { action } from "../parts/actions.js";
import { facts, when } from "../parts/marks.js";
import { standingMark } from "../parts/reasons.js";
import { effectInBrief, motionName, rulingName } from "../parts/ruling-words.js";
import { apply } from "../parts/writes.js";

const TITLE = "Ruled, and not written";

export function unwrittenRulings(visit, { decisions, total }, refresh) {
  function row(decision) {
    const { id, verdict, effect, ruledBy, queued, note } = decision;
    const stale = decision.status === "stale";
    const name = motionName(decision);
    const write = async () => `${name}: ${await apply(visit, id).finally(refresh)}`;
    return h(
      "li.row",
      { "data-key": id },
      h(
        "div",
        h("p", h("a", { href: `#/decisions/${id}` }, name), `: ${rulingName(verdict, decision)}`),
        h("p.quoted", effectInBrief(effect, decision)),
        stale && h("p.fine", note),
        facts(`By ${ruledBy}`, memoryName(decision.memory), when(decision.updatedAt)),
      ),
      (queued || stale) && standingMark(decision),
      visit.isAdmin &&
        !stale &&
        action("Write it now", write, { class: "small", "aria-label": `Write ${name}` }),
    );
  }
  const rest = total - decisions.length;
  return (
    total > 0 &&
    h(
      "section.unwritten.card",
      { "aria-label": TITLE },
      h(
        "header",
        h("h2", TITLE),
        rest > 0 && h("p.fine", `${count(rest, "later one")} will follow.`),
      ),
      h("ol", decisions.map(row)),
    )
  );
}
