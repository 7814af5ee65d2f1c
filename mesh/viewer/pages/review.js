// The review queue: hung, vetoed and flagged motions, one at a time, by keyboard or by touch.

import { get } from "../core/api.js";
import { h } from "../core/dom.js";
import { clip, count, memoryName } from "../core/words.js";
import { headline, pairInBrief, sideBySide } from "../parts/exhibit.js";
import { facts, when } from "../parts/marks.js";
import { pager } from "../parts/paging.js";
import { reasons, standing, standingMark } from "../parts/reasons.js";
import { listenForKeys, rulingForm } from "../parts/ruling.js";
import { shownToJurors } from "../parts/shown.js";
import { callout, empty, loading } from "../parts/states.js";
import { unwrittenRulings } from "./review-unwritten.js";

const PAGE = 25;
const POLL_MS = 5_000;
const ENTRY_LENGTH = 80;
const WHAT_COMES =
  "A motion comes here when a jury is hung, a guard vetoes a change, or two statements contradict each other.";

const versionOf = ({ id, updatedAt }) => `${id} ${updatedAt}`;

export async function reviewPage(visit) {
  let fetched = { decisions: [], total: 0 };
  let queue = fetched;
  let unwritten = fetched;
  let [offset, place, sending] = [0, 0, 0];
  let drawn = "";
  /** A motion leaves the queue when the key is pressed, so that the next keys rule on the next. */
  const ruled = new Set();

  async function fetchPage() {
    const page = await get("review", { limit: PAGE, cursor: offset });
    if (page.decisions.length || !offset) return page;
    offset = Math.max(0, offset - PAGE);
    return fetchPage();
  }

  function arrived([page, rulings]) {
    if (page.total !== fetched.total) visit.recount();
    [fetched, unwritten] = [page, rulings];
    arrange();
  }

  /** The open motion stays open, wherever the queue's order puts it. */
  function arrange() {
    const decisions = fetched.decisions.filter((decision) => !ruled.has(versionOf(decision)));
    const stillAt = decisions.findIndex(({ id }) => id === queue.decisions[place]?.id);
    queue = { decisions, total: fetched.total - fetched.decisions.length + decisions.length };
    place = stillAt < 0 ? Math.max(0, Math.min(place, decisions.length - 1)) : stillAt;
    draw();
  }

  async function follow(decision, recorded) {
    ruled.add(versionOf(decision));
    sending++;
    arrange();
    if (!(await recorded)) ruled.delete(versionOf(decision));
    await refresh();
    sending--;
    arrange();
  }

  async function open(index) {
    const { length } = queue.decisions;
    if (index < 0 && offset) await turnTo(offset - PAGE, PAGE - 1);
    else if (index >= length && offset + PAGE < fetched.total) await turnTo(offset + PAGE, 0);
    else if (queue.decisions[index]) place = index;
    draw();
    document
      .querySelector(".queue [aria-current]")
      ?.scrollIntoView({ block: "nearest", inline: "nearest" });
  }

  function turnTo(to, index = 0) {
    [offset, place] = [to, index];
    queue = { ...queue, decisions: [] };
    return refresh();
  }

  function entry(decision, index) {
    const text =
      decision.statements[0]?.text ??
      ([...decision.entities, ...decision.terms].join(", ") || decision.question);
    return h(
      "li",
      { "data-key": decision.id },
      h(
        "button",
        { onclick: () => open(index), "aria-current": index === place ? "true" : null },
        h("span.topline", standingMark(decision), h("bdi.fine", decision.statements[0]?.subject)),
        h("span.quoted", pairInBrief(decision, ENTRY_LENGTH)?.[0] ?? clip(text, ENTRY_LENGTH)),
      ),
    );
  }

  function nothingOpen() {
    if (sending) return loading("Recording…");
    const title =
      unwritten.decisions[0]?.status === "carried"
        ? "Every motion is ruled on"
        : "Nothing waits for you";
    return h("div.card", empty(title, WHAT_COMES));
  }

  function draw() {
    const { decisions, total } = queue;
    const decision = decisions[place];
    // It is drawn again only on news, so that a poll leaves a ruling under way alone.
    const shown = [...decisions, ...unwritten.decisions].map(versionOf);
    const news = JSON.stringify([shown, place, total, unwritten.total, sending]);
    if (news === drawn) return;
    drawn = news;
    const summary = [
      total > 0 &&
        `${count(total, "motion waits", "motions wait")} for a person, the most valuable first. `,
      decision &&
        unwritten.total > 0 &&
        `${count(unwritten.total, "ruling is", "rulings are")} not written.`,
    ];
    visit.show(
      "Review",
      h(
        "header.heading",
        h("div", h("h1", "Review"), h("p.muted", summary)),
        decision && shortcuts(visit),
      ),
      decision
        ? h(
            "div.review",
            h(
              "nav.queue.card",
              { "aria-label": "Queue" },
              h("ol", decisions.map(entry)),
              pager({ offset, size: PAGE, total, go: turnTo, name: "Pages", back: "‹", on: "›" }),
            ),
            underReview(visit, decision, (recorded) => follow(decision, recorded)),
          )
        : nothingOpen(),
      unwrittenRulings(visit, unwritten, () => refresh()),
    );
  }

  const fetchBoth = () => Promise.all([fetchPage(), get("review/unwritten", { limit: PAGE })]);
  const refresh = await visit.load(fetchBoth, arrived, POLL_MS);
  listenForKeys(visit, { j: () => open(place + 1), k: () => open(place - 1) });
}

function shortcuts({ isAdmin }) {
  const key = (name) => h("kbd", name);
  return h(
    "p.shortcuts.fine",
    h("span", key("J"), " ", key("K"), " move"),
    isAdmin && [h("span", key("1"), "–", key("9"), " choose"), h("span", key("Enter"), " rule")],
  );
}

function underReview(visit, decision, follow) {
  return h(
    "article.under-review.stack",
    { "data-key": decision.id },
    h(
      "header",
      h("h2", headline(decision)),
      facts(
        memoryName(decision.memory),
        when(decision.updatedAt),
        h("a", { href: `#/decisions/${decision.id}` }, "Full decision"),
      ),
    ),
    sideBySide(decision),
    standing(decision),
    h(
      "div.deliberation",
      reasons(decision),
      visit.isAdmin
        ? rulingForm(visit, decision, follow)
        : callout("plain", "Read only.", "Ruling takes an admin's token."),
    ),
    shownToJurors(decision),
  );
}
