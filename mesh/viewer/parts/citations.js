// Marks the evidence that a speech or reason cites, and any citation of what was never fetched.

import { h } from "../core/dom.js";
import { clip } from "../core/words.js";

const CITATION = /(\[(?:E\d+(?: \(never fetched\))?(?:[,;] ?|(?=\])))+\])/;
const CITED = /(E\d+)( \(never fetched\))?/g;

/** `evidence` maps ids to what the meeting fetched. Without it, only the text's own marks count. */
export function withCitations(text, evidence = null, unfetched = []) {
  const chip = ([, id, marked]) => {
    const found = evidence?.get(id);
    if (marked || unfetched.includes(id) || (evidence && !found)) {
      return h("span.citation.tag", { "data-tone": "stop" }, `${id}, never fetched`);
    }
    const title = found && `${found.source}: ${clip(found.text, 400)}`;
    return h("span.citation.tag", { "data-tone": "ready", title }, id);
  };
  return text
    .split(CITATION)
    .map((part, index) => (index % 2 ? [...part.matchAll(CITED)].map(chip) : part));
}
