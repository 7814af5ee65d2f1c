// What a finding asks for, in a few lines: as a juror reported it, and as a motion.

import { h } from "../core/dom.js";
import { clip, label } from "../core/words.js";
import { gist, matterOf } from "../parts/exhibit.js";

const LENGTH = 220;
const MOST_LINES = 6;

const ACTIONS = new Map([
  ["stale", "Out of date"],
  ["same", "One thing, two names"],
]);

export const actionName = (action) => ACTIONS.get(action) ?? label(action);

/** A motion in brief. Pairs and names read as they do on every page. */
export function motionGist(motion) {
  const { action, exhibit } = motion;
  const { a, b, statements, replacement, claims, refutedBy = [] } = exhibit.shown ?? {};
  const texts = (sign, things) => things.map((thing) => [sign, thing.text]);
  if (action === "rewrite") {
    return lines([...texts("−", statements), ...replacement.map((text) => ["+", text])]);
  }
  if (action === "doubt") return lines([...texts("?", claims), ...texts("›", refutedBy)]);
  if (!action || !a) return gist(matterOf(motion));
  return gist({ ...matterOf(motion), statements: [a, b] });
}

/** A finding is kept as its juror wrote it, so any part may be missing or of another type. */
export function findingGist(finding, reading) {
  if (typeof finding?.action !== "string") return h("p.fine", clip(JSON.stringify(finding), LENGTH));
  const listed = (value) => [value ?? []].flat().filter((each) => typeof each === "string");
  const named = (sign, ids) => listed(ids).map((id) => [sign, reading?.texts.get(id) ?? id]);
  return lines([
    ...named("›", finding.statements),
    ...named(finding.action === "conflict" ? "vs" : "by", finding.by),
    ...listed(finding.text).map((text) => ["+", text]),
  ]);
}

function lines(signed) {
  const line = ([sign, text]) =>
    h("p.line", h("span.letter", sign), " ", h("span.quoted", clip(text, LENGTH)));
  const rest = signed.length - MOST_LINES;
  return [signed.slice(0, MOST_LINES).map(line), rest > 0 && h("p.aside", `and ${rest} more`)];
}
