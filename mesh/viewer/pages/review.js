// The review queue: hung, vetoed and flagged motions, one at a time, by keyboard or by touch.

import { get } from "../core/api.js";
import { h } from "../core/dom.js";
import { clip, count, memoryName } from "../core/words.js";
import { headline, sideBySide } from "../parts/exhibit.js";
import { facts, status, when } from "../parts/marks.js";
import { pager } from "../parts/paging.js";
import { reasons, standing } from "../parts/reasons.js";
import { listenForKeys, rulingForm } from "../parts/ruling.js";
import { shownToJurors } from "../parts/shown.js";
import { callout, empty } from "../parts/states.js";

const PAGE = 25;
const POLL_MS = 5_000;

export async function reviewPage(visit) {
  let queue = { decisions: [], total: 0 };
  let offset = 0;
  let place = 0;
  let drawn = "";

  async function fetchPage() {
    const page = await get("review", { limit: PAGE, cursor: offset });
    if (page.decisions.length || !offset) return page;
    offset = Math.max(0, offset - PAGE);
    return fetchPage();
  }

  /** The open motion stays open, wherever the queue's order puts it. */
  function arrived(page) {
    const stillAt = page.decisions.findIndex(({ id }) => id === queue.decisions[place]?.id);
    if (page.total !== queue.total) visit.recount();
    queue = page;
    place = stillAt < 0 ? Math.max(0, Math.min(place, page.decisions.length - 1)) : stillAt;
    draw();
  }

  async function open(index) {
    if (index < 0 && offset) await turnTo(offset - PAGE, PAGE - 1);
    else if (index >= PAGE && offset + PAGE < queue.total) await turnTo(offset + PAGE, 0);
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
        status(decision.status),
        h("span.quoted", clip(text, 80)),
      ),
    );
  }

  function draw() {
    const { decisions, total } = queue;
    const decision = decisions[place];
    // It is drawn again only on news, so that a poll leaves a ruling under way alone.
    const news = JSON.stringify([decisions.map((each) => [each.id, each.updatedAt]), place, total]);
    if (news === drawn) return;
    drawn = news;
    const waits = total
      ? `${count(total, "motion waits", "motions wait")} for a person, the most valuable first.`
      : "";
    visit.show(
      "Review",
      h(
        "header.heading",
        h("div", h("h1", "Review"), h("p.muted", waits)),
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
            underReview(visit, decision, () => refresh()),
          )
        : h(
            "div.card",
            empty(
              "Nothing waits for you",
              "A motion comes here when a jury is hung, a guard vetoes a change, or two statements contradict each other.",
            ),
          ),
    );
  }

  const refresh = await visit.load(fetchPage, arrived, POLL_MS);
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

function underReview(visit, decision, ruled) {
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
        ? rulingForm(visit, decision, ruled)
        : callout("plain", "Read only.", "Ruling takes an admin's token."),
    ),
    shownToJurors(decision),
  );
}
