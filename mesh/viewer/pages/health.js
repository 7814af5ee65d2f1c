// A memory's health: each measure as it stands, and its trend over the meetings.

import { trendLine } from "../charts/trend.js";
import { h } from "../core/dom.js";
import { moment } from "../core/words.js";
import { action } from "../parts/actions.js";
import { getChoices, MemoryPicker, settingsNotice } from "../parts/choices.js";
import { MEASURES, movement } from "../parts/measures.js";
import { notify } from "../parts/states.js";

const ENTRIES = 52;
const CAUSES = { meeting: "Meeting", apply: "Later write", undo: "Undo" };

export async function healthPage(visit) {
  const picker = new MemoryPicker(visit, await getChoices());
  if (!picker.memory) return picker.showThatThereIsNone("Health");
  // Only the count of duplicates needs embeddings, which can take minutes, so it waits to be asked.
  const read = (embed) => picker.read("health", { embed, limit: ENTRIES });

  async function countDuplicates() {
    notify("Comparing its statements…", "plain");
    const measured = await read(true);
    if (measured.memory === picker.memory) draw(measured);
    if (measured.problem) return notify(`${measured.memory} could not be measured.`, "stop");
    return `${measured.memory} has been measured.`;
  }

  function draw(answer) {
    const { memory, problem, readAt } = answer;
    visit.show(
      "Health",
      h(
        "header.heading",
        h(
          "div",
          h("h1", `Health of ${memory}`),
          !problem && h("p.muted", `What it held on ${moment(readAt)}.`),
        ),
        h(
          "div.actions.memories",
          picker.control(() => refresh()),
          action("Measure now", countDuplicates),
        ),
      ),
      settingsNotice(picker.choices),
      problem ?? [tiles(answer), answer.trend.length > 0 && ledger(answer)],
    );
  }

  const refresh = await visit.load(() => read(false), draw);
}

function tiles({ health, trend, readAt }) {
  const readings = trend.flatMap(({ at, before, after }) => [
    { at, health: before, name: "before" },
    { at, health: after, name: "after" },
  ]);
  readings.push({ at: readAt, health, name: "now" });
  return h(
    "div.figures.small",
    MEASURES.map((each) => tile(each, readings)),
  );
}

function tile(measure, readings) {
  const points = readings
    .map(({ at, health, name }) => ({ at, name, value: health[measure.key] }))
    .filter(({ value }) => value !== null);
  const last = points.at(-1);
  const dated = last ? last.name !== "now" && `As of ${moment(last.at)}` : "Not measured yet";
  return h(
    "figure.chart.card.padded",
    h(
      "figcaption",
      h("h2.eyebrow", measure.name),
      h("p.reading", last ? measure.format(last.value) : "–", dated && h("span.fine", dated)),
    ),
    points.length > 1 && trendLine(measure, points),
  );
}

function ledger({ trend, titles }) {
  const row = ({ meetingId, at, cause, before, after }) =>
    h(
      "tr",
      h(
        "th",
        { scope: "row" },
        h("a", { href: `#/meetings/${meetingId}` }, titles[meetingId]),
        h("p.fine", `${CAUSES[cause]} · ${moment(at)}`),
      ),
      MEASURES.map((each) => h("td", movement(each, before, after))),
    );
  const columns = ["Measured around", ...MEASURES.map((each) => each.name)];
  return h(
    "section.card",
    h("header", h("h2", "Meetings, and later writes")),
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
