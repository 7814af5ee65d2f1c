// Each juror's verdicts as parts of one bar, so that a model's leaning shows against its peers'.

import { h, svg } from "../core/dom.js";
import { clip, percent, verdictName } from "../core/words.js";

const ROW = 50;
const COLOURS = 7;
/** These keep the colours that they have on a ballot. Others take spare ones, in that order. */
const FIXED = ["distinct", "duplicate", "contradiction"];
const SPARE = [3, 5, 6, 4, 1, 2, 0];
const LEAST_LABELLED = 0.11;

export function shares(jurors) {
  const totals = new Map();
  for (const [verdict, votes] of jurors.flatMap((juror) => Object.entries(juror.verdicts))) {
    totals.set(verdict, (totals.get(verdict) ?? 0) + votes);
  }
  if (!totals.size) return h("p.muted", "No votes yet.");
  const commonest = [...totals.keys()].sort((one, other) => totals.get(other) - totals.get(one));
  const named = commonest.slice(0, COLOURS);
  const others = named.filter((verdict) => !FIXED.includes(verdict));
  const palette = FIXED.map((verdict) => (named.includes(verdict) ? verdict : null));
  for (const colour of SPARE) palette[colour] ??= others.shift();
  const series = named.map((verdict) => ({
    name: verdictName(verdict),
    verdicts: [verdict],
    hue: `var(--series-${palette.indexOf(verdict)})`,
  }));
  if (commonest.length > COLOURS) {
    series.push({ name: "Others", verdicts: commonest.slice(COLOURS), hue: "var(--muted)" });
  }
  const rows = jurors.map((juror) => ({ name: juror.name, parts: partsOf(juror, series) }));
  const spoken = rows.map(
    ({ name, parts }) => `${name}: ${parts.map((part) => part.text).join(", ")}`,
  );
  return [
    svg(
      "svg",
      { role: "img", "aria-label": spoken.join("; "), height: rows.length * ROW - 6 },
      rows.map(bar),
    ),
    h(
      "ul.legend.fine",
      series.map(({ name, hue }) => h("li", { vars: { hue } }, clip(name, 30))),
    ),
  ];
}

function partsOf(juror, series) {
  const votes = new Map(Object.entries(juror.verdicts));
  const sum = (verdicts) =>
    verdicts.reduce((total, verdict) => total + (votes.get(verdict) ?? 0), 0);
  const all = sum([...votes.keys()]);
  let end = 0;
  return series
    .filter(({ verdicts }) => sum(verdicts))
    .map(({ name, verdicts, hue }) => {
      const [start, share] = [end, sum(verdicts) / all];
      end += share;
      return { hue, start, share, text: `${name} ${percent(share)}` };
    });
}

function bar({ name, parts }, index) {
  const part = ({ hue, start, share, text }) =>
    svg(
      "g",
      { vars: { hue } },
      svg("title", text),
      svg("rect.bar.part", {
        x: `${start * 100}%`,
        y: 20,
        width: `${share * 100}%`,
        height: 22,
        rx: 3,
      }),
      share >= LEAST_LABELLED &&
        svg(
          "text.inside",
          { x: `${(start + share / 2) * 100}%`, y: 35, "text-anchor": "middle" },
          percent(share),
        ),
    );
  return svg(
    "g",
    { transform: `translate(0 ${index * ROW})` },
    svg("text", { y: 14 }, clip(name, 40)),
    parts.map(part),
  );
}
