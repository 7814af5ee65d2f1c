// The small marks that mean the same on every page: statuses, verdicts, jurors and times.

import { h } from "../core/dom.js";
import { count, fromNow, label, moment, verdictName } from "../core/words.js";

const HUES = 6;

const TONES = new Map(
  Object.entries({
    good: `applied completed yes pass duplicate a_covers_b b_covers_a
      same synonyms link gather repoint create noise`,
    ready: "carried agreed decided upcoming a_supersedes_b b_supersedes_a",
    doubt: "hung flagged split contradiction budget timeout paused",
    stop: "vetoed failed no_quorum fail",
    live: "live",
    plain: "distinct no keep leave",
  }).flatMap(([tone, terms]) => terms.split(/\s+/).map((term) => [term, tone])),
);

const STATUS_NAMES = new Map([
  ["budget", "Out of budget"],
  ["timeout", "Timed out"],
]);

export function status(term, text = STATUS_NAMES.get(term) ?? label(term)) {
  return h("span.status", { "data-tone": toneOf(term) }, text);
}

/** A meeting that ran its course is shown as completed only if it left nothing undone. */
export function ended({ outcome, unheard, unresolved }) {
  if (outcome !== "completed" || !(unheard + unresolved)) return status(outcome);
  const left = unheard ? `${count(unheard, "motion")} not heard` : `${unresolved} unresolved`;
  return status("hung", `Ended with ${left}`);
}

/** An option that a meeting made up takes its colour from its place among the `options`. */
function toneOf(term, options = []) {
  const byPlace = ["good", "ready", "doubt", "plain"][options.indexOf(term) % 4];
  return TONES.get(term) ?? byPlace ?? "plain";
}

/** `motion` may be a decision too. */
export function verdict(term, motion) {
  const tone = toneOf(term, motion?.options);
  return h("span.verdict", { "data-tone": tone }, verdictName(term, motion));
}

export function ballotMark(ballot, motion) {
  if (ballot.verdict) return verdict(ballot.verdict, motion);
  const failures = {
    abstained: "Abstained",
    timeout: "Timed out",
    budget: "Out of budget",
    cancelled: "Cancelled",
  };
  return h("span.verdict.void", failures[ballot.failure] ?? `Failed: ${ballot.failure}`);
}

/** A juror's colour follows the alphabet, so that one jury looks the same on every page. */
export function hueOf(name, names) {
  const place = names.toSorted().indexOf(name);
  return place < 0 ? "var(--muted)" : `var(--juror-${place % HUES})`;
}

export function medallion(name, names) {
  const hue = hueOf(name, names);
  return h("span.medallion", { vars: { hue }, "aria-hidden": true }, initials(name));
}

function initials(name) {
  const words = name.match(/[\p{L}\p{N}]+/gu) ?? ["?"];
  const [first, last] = [[...words[0]], [...words.at(-1)]];
  return first[0].toUpperCase() + (words.length > 1 ? last[0].toUpperCase() : "");
}

export function when(at) {
  return h("time", { datetime: at, title: moment(at) }, fromNow(at));
}

/** Short facts on one line, with dots between them. */
export function facts(...items) {
  return h(
    "p.facts",
    items.map((item) => item && h("span", item)),
  );
}
