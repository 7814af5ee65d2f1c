// The memory itself: its statements by file or subject, each with its origin and its decisions.

import { h } from "../core/dom.js";
import { count, number, timeOfDay } from "../core/words.js";
import { getChoices, MemoryPicker, settingsNotice } from "../parts/choices.js";
import { filters, pager } from "../parts/paging.js";
import { callout, empty } from "../parts/states.js";
import { statementGroups } from "./memory-statements.js";

const PAGE = 50;
const PLACES = 50;
const TYPING_MS = 200;

export async function memoryPage(visit) {
  const picker = new MemoryPicker(visit, await getChoices());
  if (!picker.memory) return picker.showThatThereIsNone("Memory");
  const asked = (name) => visit.query.get(name) ?? "";
  let [offset, placesFrom, readAt, typing] = [0, 0, null, null];

  function fetchPage() {
    const query = { search: asked("search"), under: asked("under"), only: asked("only") };
    return picker.read("statements", { ...query, limit: PAGE, cursor: offset, placesFrom, readAt });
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

  function picked() {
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
    const { memory, problem, size, skipped } = answer;
    readAt = answer.readAt;
    visit.show(
      "Memory",
      h(
        "header.heading",
        h(
          "div",
          h("h1", "Memory"),
          !problem &&
            h("p.muted", `${memory} held ${count(size, "statement")} at ${timeOfDay(readAt)}.`),
        ),
        h(
          "div.actions.memories",
          picker.control(picked),
          h("button.button", { onclick: readAgain }, "Read again"),
        ),
      ),
      settingsNotice(picker.choices),
      problem ?? [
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
