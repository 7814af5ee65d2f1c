// A memory's statements, each with where it came from, what it absorbed, and the decisions on it.

import { h } from "../core/dom.js";
import { clip, count, moment, verdictName } from "../core/words.js";
import { dated } from "../parts/dated.js";
import { facts, status } from "../parts/marks.js";

const STEP = /^\d+[.)]$/;

/** The statements in their order, with a heading wherever the subject or the section changes. */
export function statementGroups(statements) {
  const headings = statements.map(({ tenant, subject, context }) =>
    [...new Set([tenant, subject, ...context])]
      .filter((name) => name && !STEP.test(name))
      .join(" › "),
  );
  const item = (statement, index) =>
    h(
      "li",
      { "data-key": `${headings[index]} ${statement.text}` },
      headings[index] !== headings[index - 1] && h("h3.where.fine", headings[index]),
      statementView(statement),
    );
  return h("ol", statements.map(item));
}

function statementView(statement) {
  const { text, location, source, time, firstSeen, writtenIn, readOnly, disputed } = statement;
  return h(
    "article.statement",
    { class: disputed && "disputed" },
    h("p.quoted", STEP.test(statement.context.at(-1)) && `${statement.context.at(-1)} `, text),
    facts(
      location,
      source && `From ${source}`,
      time ? dated("Recorded", time) : firstSeen && dated("First seen", firstSeen),
      writtenIn && h("a", { href: `#/decisions/${writtenIn}` }, "Written by a jury"),
      readOnly && "Read-only",
    ),
    disputed && dispute(disputed),
    past(statement),
  );
}

function dispute({ reason, evidence, restsOn, decision }) {
  return h(
    "div.dispute.fine",
    h(
      "p",
      h("span.tag", { "data-tone": "doubt" }, "Disputed"),
      ` ${reason} `,
      decision && h("a", { href: `#/decisions/${decision}` }, "See why"),
    ),
    restsOn.map((text) => h("p", "It rests on: ", h("bdi", text))),
    evidence.map((text) => h("p", "Against it: ", h("bdi", text))),
  );
}

function past({ absorbed, absorbedTotal, decisions, decisionsTotal }) {
  if (!absorbedTotal && !decisionsTotal) return null;
  const summary = [
    absorbedTotal && `Absorbed ${count(absorbedTotal, "statement")}`,
    decisionsTotal && count(decisionsTotal, "decision"),
  ];
  const decision = ({ id, status: standing, verdict, sentence, updatedAt }) =>
    h(
      "li.fine",
      status(standing),
      " ",
      h(
        "a",
        { href: `#/decisions/${id}` },
        sentence ? `It ${clip(sentence, 140)}` : verdict ? verdictName(verdict) : "No verdict",
      ),
      ` · ${moment(updatedAt)}`,
    );
  const more = (total, { length }) => total > length && h("li.fine", `and ${total - length} more`);
  return h(
    "details.past",
    h("summary.fine", summary.filter(Boolean).join(" · ")),
    h(
      "ul",
      absorbed.map((text) => h("li", h("del.quoted", text))),
      more(absorbedTotal, absorbed),
      decisions.map(decision),
      more(decisionsTotal, decisions),
    ),
  );
}
