// The memory itself: its statements by file or subject, each with its origin and its decisions.

import { get, path } from "../core/api.js";
import { h } from "../core/dom.js";
import { count, number, timeOfDay } from "../core/words.js";
import { getChoices } from "../parts/choices.js";
import { select } from "../parts/forms.js";
import { filters, pager } from "../parts/paging.js";
import { callout, empty } from "../parts/states.js";
import { statementGroups } from "./memory-statements.js";

const PAGE = 50;
const PLACES = 50;
const TYPING_MS = 200;

export async function memoryPage(visit) {
  const { memories, defaultMemory } = await getChoices();
  if (!memories.length) {
    const advice = ["Curate one, as with ", h("code", "mesh curate memory.jsonl"), ", and reload."];
    const nothing = h("div.card", empty("No memory yet", advice));
    return visit.show("Memory", h("h1", "Memory"), nothing);
  }
  const asked = (name) => visit.query.get(name) ?? "";
  const memory = () =>
    memories.find((name) => name === asked("memory")) ?? defaultMemory ?? memories[0];
  let [offset, placesFrom, readAt, typing] = [0, 0, null, null];

  // A memory that cannot be read is told of on the page, so that another can still be picked.
  async function fetchPage() {
    const query = { search: asked("search"), under: asked("under"), only: asked("only") };
    const paging = { limit: PAGE, cursor: offset, placesFrom, readAt };
    try {
      return await get(path`memories/${memory()}/statements`, { ...query, ...paging });
    } catch (error) {
      if (!error.status || error.status === 401) throw error;
      return { problem: error.message };
    }
  }

  function narrow(name, value) {
    visit.note(name, value);
    offset = 0;
    if (name !== "under") placesFrom = 0;
  }

  function choose(name, value) {
    narrow(name, value);
    refresh();
  }

  function oninput({ target }) {
    narrow("search", target.value.trim());
    clearTimeout(typing);
    typing = setTimeout(refresh, TYPING_MS);
  }

  function readAgain() {
    [readAt, offset, placesFrom] = [null, 0, 0];
    refresh();
  }

  function onchange({ target }) {
    visit.note("memory", target.value);
    visit.note("under", "");
    readAgain();
  }

  function index({ places, placesTotal, byFile }) {
    const name = byFile ? "Files" : "Subjects";
    const item = (value, text, total) =>
      h(
        "li",
        { "data-key": value },
        h(
          "button",
          {
            onclick: () => choose("under", value),
            "aria-current": value === asked("under") ? "true" : null,
          },
          h("bdi", text),
          total && h("span.count", number(total)),
        ),
      );
    const go = (to) => {
      placesFrom = to;
      refresh();
    };
    return h(
      "nav.places.card",
      { "aria-label": name },
      h(
        "ul",
        item("", `All ${name.toLowerCase()}`),
        places.map((place) => place.name && item(place.name, place.name, place.statements)),
      ),
      pager({ offset: placesFrom, size: PLACES, total: placesTotal, name, go, back: "‹", on: "›" }),
    );
  }

  function listing({ statements, total, counts, size }) {
    const choices = [
      ["", "All", counts.all],
      ["judged", "Judged", counts.judged],
      ["disputed", "Disputed", counts.disputed],
    ];
    const go = async (to) => {
      offset = to;
      await refresh();
      scrollTo(0, 0);
    };
    const none = size
      ? empty("Nothing matches", "Try fewer words, or look in the whole memory.")
      : empty("It is empty", "Statements appear here as the agent writes them.");
    return h(
      "section.statements.card",
      { "aria-label": "Statements" },
      h(
        "header",
        h("h2", asked("under") || "Statements"),
        filters("Statements shown", choices, asked("only"), (value) => choose("only", value)),
      ),
      total ? statementGroups(statements) : none,
      pager({ offset, size: PAGE, total, name: "Statements", go }),
    );
  }

  function draw(answer) {
    const { problem, size, skipped } = answer;
    readAt = answer.readAt;
    const options = memories.map((name) => [name, name]);
    visit.show(
      "Memory",
      h(
        "header.heading",
        h(
          "div",
          h("h1", "Memory"),
          !problem &&
            h("p.muted", `${memory()} held ${count(size, "statement")} at ${timeOfDay(readAt)}.`),
        ),
        h(
          "div.actions.memories",
          memories.length > 1 && select({ "aria-label": "Memory", onchange }, options, memory()),
          h("button.button", { onclick: readAgain }, "Read again"),
        ),
      ),
      problem
        ? callout("stop", "It cannot be read.", problem)
        : [
            h("input.search", {
              type: "search",
              defaultValue: asked("search"),
              maxlength: 500,
              placeholder: "Search its statements, subjects and files",
              "aria-label": "Search the memory",
              oninput,
            }),
            skipped.map((what) => callout("doubt", "Not shown.", what)),
            h("div.browser", index(answer), listing(answer)),
          ],
    );
  }

  const refresh = await visit.load(fetchPage, draw);
}
