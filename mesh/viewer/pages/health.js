// A memory's health: each measure as it stands, and its trend over the meetings.

import { trendLine } from "../charts/trend.js";
import { get, path } from "../core/api.js";
import { h } from "../core/dom.js";
import { moment } from "../core/words.js";
import { action } from "../parts/actions.js";
import { getChoices } from "../parts/choices.js";
import { select } from "../parts/forms.js";
import { MEASURES, movement, reading } from "../parts/measures.js";
import { callout, empty, notify } from "../parts/states.js";

const ENTRIES = 52;
const UNMEASURED = "Its first meeting starts the trend. You can also measure it now.";

export async function healthPage(visit) {
  const { memories, defaultMemory } = await getChoices();
  if (!memories.length) {
    const advice = [
      "Curate one, as with ",
      h("code", "mesh curate memory.jsonl"),
      ", to follow its health here.",
    ];
    return visit.show(
      "Health",
      h("h1", "Health"),
      h("div.card", empty("No memory yet", advice)),
    );
  }
  const memory = () =>
    memories.find((name) => name === visit.query.get("memory")) ?? defaultMemory ?? memories[0];
  const read = (now) => get(path`memories/${memory()}/health`, { now, limit: ENTRIES });

  // A memory that cannot be read is told of on the page, so that another can still be picked.
  function unreadable(error) {
    if (!error.status || error.status === 401) throw error;
    return { memory: memory(), trend: [], problem: error.message };
  }

  function onchange({ target }) {
    visit.note("memory", target.value);
    refresh();
  }

  async function measureNow() {
    notify("Reading the memory…", "plain");
    const measured = await read(true);
    if (measured.memory === memory()) draw(measured);
    return `${measured.memory} has been measured.`;
  }

  function draw({ memory: name, health, trend, problem }) {
    const picker = select(
      { "aria-label": "Memory", onchange },
      memories.map((each) => [each, each]),
      name,
    );
    const readings = trend.flatMap(({ at, before, after }) => [
      { at, health: before, name: "before" },
      { at, health: after, name: "after" },
    ]);
    if (health) readings.push({ at: new Date().toISOString(), health, name: "now" });
    visit.show(
      "Health",
      h(
        "header.heading",
        h(
          "div",
          h("h1", `Health of ${name}`),
          h("p.muted", "Measured before and after each meeting, apply and undo."),
        ),
        h("div.actions.memories", memories.length > 1 && picker, action("Measure now", measureNow)),
      ),
      problem && callout("stop", "It cannot be read.", problem),
      readings.length
        ? h(
            "div.figures.small",
            MEASURES.map((each) => tile(each, readings)),
          )
        : !problem && h("div.card", empty("Not measured yet", UNMEASURED)),
      trend.length > 0 && ledger(trend),
    );
  }

  const refresh = await visit.load(() => read(false).catch(unreadable), draw);
}

function tile(measure, readings) {
  const points = readings
    .map(({ at, health, name }) => ({ at, name, value: health[measure.key] }))
    .filter(({ value }) => value !== null);
  return h(
    "figure.chart.card.padded",
    h(
      "figcaption",
      h("h2.eyebrow", measure.name),
      h("p.reading", reading(measure, readings.at(-1).health)),
    ),
    points.length > 1 && trendLine(measure, points),
  );
}

function ledger(trend) {
  const row = ({ meetingId, at, before, after }) =>
    h(
      "tr",
      h("th", { scope: "row" }, h("a", { href: `#/meetings/${meetingId}` }, moment(at))),
      MEASURES.map((each) => h("td", movement(each, before, after))),
    );
  const columns = ["Meeting", ...MEASURES.map((each) => each.name)];
  return h(
    "section.card",
    h("header", h("h2", "Meeting by meeting")),
    h(
      "div.scrolls",
      { tabindex: 0, role: "group", "aria-label": "Readings" },
      h(
        "table.ledger",
        h(
          "thead",
          h(
            "tr",
            columns.map((name) => h("th.fine", { scope: "col" }, name)),
          ),
        ),
        h("tbody", trend.toReversed().map(row)),
      ),
    ),
  );
}
