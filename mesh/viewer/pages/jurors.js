// How the jurors behave: whom each agrees with, how it leans, and what it costs.

import { agreement } from "../charts/agreement.js";
import { bars } from "../charts/bars.js";
import { shares } from "../charts/shares.js";
import { get } from "../core/api.js";
import { h } from "../core/dom.js";
import { count, dollars, duration, number, percent } from "../core/words.js";
import { actionName } from "../meeting/findings.js";
import { hueOf, medallion } from "../parts/marks.js";
import { filters } from "../parts/paging.js";
import { empty } from "../parts/states.js";

const DAY_MS = 86_400_000;
const PERIODS = [
  ["", "All time"],
  ["90", "90 days"],
  ["30", "30 days"],
  ["7", "7 days"],
];

/** Their counts come by the sort of motion. */
const ALONE = [
  [
    "Notices alone",
    "Only it found the motion, of all those found while it read with others.",
    "foundAlone",
    "findings",
  ],
  [
    "Blocks alone",
    "Its vote hung the motion, of the removals that all the others voted for.",
    "blockedAlone",
    "othersWouldRemove",
  ],
];

const RATES = [
  ["Dissents", "Outvoted, of the motions that it voted on.", "dissented", "decided"],
  ["Yields", "Changed its vote, of the motions voted on twice.", "yielded", "deliberated"],
  ["Overruled", "By a ruling or an undo, of those a person reviewed.", "overruled", "reviewed"],
  [
    "Failed ballots",
    "Timed out, refused or invalid. Abstaining is not failing.",
    "failed",
    "ballots",
  ],
];

export async function jurorsPage(visit) {
  const days = () => PERIODS.find(([value]) => value === visit.query.get("days"))?.[0] ?? "";
  const since = () => days() && new Date(Date.now() - days() * DAY_MS).toISOString();

  function choose(value) {
    visit.note("days", value);
    refresh();
  }

  function draw(statistics) {
    const about = `How each model behaved in ${count(statistics.meetings, "finished meeting")}.`;
    visit.show(
      "Jurors",
      h(
        "header.heading",
        h("div", h("h1", "Jurors"), h("p.muted", about)),
        filters("Period", PERIODS, days(), choose),
      ),
      statistics.jurors.length
        ? charts(statistics)
        : h(
            "div.card",
            empty(
              "No ballots to count",
              "Once a jury has met, this page shows who agrees with whom, and who leans which way.",
            ),
          ),
    );
  }

  const refresh = await visit.load(() => get("jurors/statistics", { since: since() }), draw);
}

function charts({ jurors, pairs }) {
  const names = jurors.map((juror) => juror.name);
  const rows = (read) =>
    jurors.map((juror) => ({ name: juror.name, hue: hueOf(juror.name, names), ...read(juror) }));
  const rate = ([title, about, part, whole]) => {
    const read = (juror) => shareOf(juror[part], juror[whole]);
    return figure(title, about, bars(title, rows(read), 1));
  };
  const alone = ([title, about, part, whole]) => {
    const total = (juror) => Object.values(juror[part]).reduce((sum, each) => sum + each, 0);
    const read = (juror) => shareOf(total(juror), juror[whole]);
    const told = (juror) => total(juror) > 0 && h("p.fine", `${juror.name}: ${sorts(juror[part])}`);
    return figure(title, about, [bars(title, rows(read), 1), h("div", jurors.map(told))]);
  };
  const cost = ({ costUsd, calls }) => ({
    value: costUsd,
    text: dollars(costUsd),
    detail: count(calls, "call"),
  });
  const latency = ({ meanSeconds, slowestSeconds }) =>
    meanSeconds === null
      ? { detail: "no calls" }
      : {
          value: meanSeconds,
          text: duration(meanSeconds),
          detail: `slowest ${duration(slowestSeconds)}`,
        };
  return [
    h(
      "ul.roll.seats.card",
      jurors.map((juror) => member(juror, names)),
    ),
    h(
      "div.halves",
      figure(
        "Agreement",
        "How often two first ballots, cast apart and sealed, came to the same.",
        agreement(names, pairs),
      ),
      figure(
        "Leaning",
        "Each juror's first ballots by verdict. A bar unlike the others may be a bias.",
        shares(jurors),
      ),
    ),
    h("div.halves", ALONE.map(alone)),
    h(
      "div.figures",
      RATES.map(rate),
      figure(
        "Cost",
        "In all. A model with no known price counts as free.",
        bars("Cost", rows(cost)),
      ),
      figure("Latency", "The mean time of a call.", bars("Latency", rows(latency))),
    ),
  ];
}

function shareOf(part, whole) {
  if (!whole) return { detail: "none yet" };
  const detail = `${number(part)} of ${number(whole)}`;
  return { value: part / whole, text: percent(part / whole), detail };
}

function sorts(counts) {
  return Object.entries(counts)
    .toSorted(([, one], [, other]) => other - one)
    .map(([sort, total]) => `${actionName(sort)} ${number(total)}`)
    .join(" · ");
}

function member({ name, models, family, meetings, ballots }, names) {
  return h(
    "li.seat",
    medallion(name, names),
    h(
      "div",
      h("strong", name),
      h("p.fine", models.join(", ") || (family === "unknown" ? "Model not stated" : family)),
      h("p.fine", `${count(ballots, "ballot")} in ${count(meetings, "meeting")}`),
    ),
  );
}

function figure(title, about, chart) {
  return h("figure.chart.card.padded", h("figcaption", h("h2", title), h("p.fine", about)), chart);
}
