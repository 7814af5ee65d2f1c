// One decision: what was compared, who voted how and why, and what it does to the memory.

import { graph } from "../charts/graph.js";
import { get, path } from "../core/api.js";
import { h } from "../core/dom.js";
import { count, memoryName, moment } from "../core/words.js";
import { action } from "../parts/actions.js";
import { headline, sideBySide } from "../parts/exhibit.js";
import { facts, status, verdict } from "../parts/marks.js";
import { reasons, standing, standingMark } from "../parts/reasons.js";
import { listenForKeys, rulingForm } from "../parts/ruling.js";
import { inPlainWords, marksADoubt, rulingName } from "../parts/ruling-words.js";
import { shownToJurors } from "../parts/shown.js";
import { callout } from "../parts/states.js";
import { apply, undo } from "../parts/writes.js";

const MOST_LINES = 30;
const QUEUED_MS = 2_000;
const WAITING = ["hung", "vetoed", "flagged"];

export async function decisionPage(visit) {
  function writeButton(verb, write, { id }, attributes) {
    return action(verb, () => write(visit, id).finally(refresh), attributes);
  }

  function ruling(decision) {
    const form = rulingForm(visit, decision, (recorded) => recorded.then(refresh));
    const waits = (WAITING.includes(decision.status) || marksADoubt(decision)) && !decision.ruledBy;
    return waits ? form : h("details.overrule", h("summary.fine", "Overrule this decision"), form);
  }

  function draw(decision) {
    if (decision.queued) visit.pause(QUEUED_MS).then(() => visit.over || refresh());
    const { can, meetingId, motionId, precedent, writtenIn } = decision;
    // Once another meeting has made the change, this one has nothing left to do to the memory.
    const pending = writtenIn ? { ...decision, effect: null } : decision;
    visit.show(
      headline(decision),
      h(
        "p.crumb.fine",
        h("a", { href: `#/meetings/${meetingId}?thread=motion:${motionId}` }, decision.title),
        ` › ${motionId}`,
      ),
      h(
        "header.heading",
        h(
          "div",
          h("h1", headline(decision)),
          facts(
            standingMark(decision),
            decision.verdict && !decision.ruledBy && verdict(decision.verdict, decision),
            votes(decision.tally),
            memoryName(decision.memory),
            precedent &&
              h("a", { href: `#/decisions/${precedent}` }, "Follows an earlier decision"),
          ),
        ),
        visit.isAdmin &&
          h(
            "div.actions",
            can.apply &&
              !decision.queued &&
              writeButton("Apply", apply, decision, { class: "primary" }),
            can.undo && writeButton("Undo", undo, decision),
          ),
      ),
      sideBySide(pending),
      writtenIn ? writtenLater(writtenIn) : standing(decision),
      reasons(decision),
      shownToJurors(decision),
      beforeAndAfter(pending),
      h(
        "div.outcome.halves",
        decision.graph.nodes.length > 0 && card("picture", "In the graph", graph(decision.graph)),
        card(
          "history",
          "History",
          h(
            "ol",
            decision.history.map((_, index) => step(decision, index)),
          ),
        ),
      ),
      visit.isAdmin && can.rule && ruling(decision),
    );
  }

  const refresh = await visit.load(() => get(path`decisions/${visit.id}`), draw);
  listenForKeys(visit);
}

function writtenLater(decisionId) {
  const link = h("a", { href: `#/decisions/${decisionId}` }, "See where it was written");
  return callout("good", "A later meeting has made this change.", link);
}

function card(name, title, ...content) {
  return h(`section.${name}.card`, { "aria-label": title }, h("header", h("h2", title)), content);
}

function votes(tally) {
  const cast = Object.values(tally?.counts ?? {}).reduce((sum, each) => sum + each, 0);
  return cast > 0 && `${count(cast, "vote")}, ${tally.needed} needed`;
}

/** The store's own account once it has been written, and until then what the change implies. */
function beforeAndAfter({ before, after, effect, status }) {
  if (!before && !(effect && status === "carried")) return null;
  const lines = before
    ? { before, after }
    : { before: [...effect.kept, ...effect.removed], after: [...effect.kept, ...effect.added] };
  if (!lines.before.length && !lines.after.length) return null;
  const afterTitle =
    { applied: "After", undone: "After, until it was undone" }[status] ?? "After, once applied";
  return card(
    "lines",
    "The memory",
    h(
      "div.halves",
      column("Before", lines.before, lines.after, "del"),
      column(afterTitle, lines.after, lines.before, "ins"),
    ),
  );
}

/** A line that the other side lacks, counting copies, is wrapped in `tag`. */
function column(title, lines, others, tag) {
  const unmatched = Map.groupBy(others, (line) => line);
  const item = (line) =>
    h("li.quoted", unmatched.get(line)?.pop() === undefined ? h(tag, line) : line);
  const rest = lines.length - MOST_LINES;
  return h(
    "div",
    h("h3.eyebrow", title),
    h("ul", lines.slice(0, MOST_LINES).map(item)),
    !lines.length && h("p.muted", "Nothing"),
    rest > 0 && h("p.fine", `and ${count(rest, "more line")}`),
  );
}

function step(decision, index) {
  const { type, actor, at, status: standing, verdict: ruled, note } = decision.history[index];
  const said = note !== decision.history[index - 1]?.note && inPlainWords(note);
  const unnamed = standing === "vetoed" ? "by a guard" : "in the meeting";
  const by = actor ? `by ${actor}` : unnamed;
  const what = type === "ruled" ? `as ${actor} ruled: ${rulingName(ruled, decision)}` : by;
  return h("li", h("p", status(standing), " ", what), h("p.fine", moment(at), said && `. ${said}`));
}
