// The reading of the memory: who is reading which part, and their findings, sealed and revealed.

import { h } from "../core/dom.js";
import { clip, count } from "../core/words.js";
import { ballotMark, medallion } from "../parts/marks.js";
import { pager } from "../parts/paging.js";
import { actionName, findingGist } from "./findings.js";

const PAGE = 8;
const MOST_FINDINGS = 100;

export class Readings {
  #offset = 0;
  #opened = null;

  constructor(redraw) {
    this.redraw = redraw;
  }

  view(meeting) {
    const { readers, readings } = meeting;
    if (!readers.length || !readings.size) return null;
    const all = [...readings.values()];
    const offset = this.#offset < all.length ? this.#offset : 0;
    const statements = all.reduce((sum, reading) => sum + reading.size, 0);
    const go = (to) => {
      this.#offset = to;
      this.redraw();
    };
    return h(
      "section.readings.card",
      { "aria-label": "The reading" },
      h(
        "header",
        h("h2", "The reading"),
        h("p.fine", `${count(statements, "statement")} in ${count(all.length, "part")}`),
      ),
      h(
        "ol",
        all.slice(offset, offset + PAGE).map((reading) => this.#part(meeting, reading)),
      ),
      pager({ offset, size: PAGE, total: all.length, name: "Parts", go }),
    );
  }

  #part(meeting, reading) {
    const { id, subjects, size, found } = reading;
    const open = this.#opened === id;
    const onclick = () => {
      this.#opened = open ? null : id;
      this.redraw();
    };
    const reader = (name) =>
      h(
        "li",
        { "data-key": name },
        medallion(name, meeting.names),
        h("span", name),
        progress(meeting, reading, name),
      );
    const any = [...(found?.values() ?? [])].some((findings) => findings.length);
    return h(
      "li.part",
      { "data-key": id },
      h(
        "p.about",
        h("span.eyebrow", id),
        h("span.quoted", clip(subjects.join(", "), 110) || "Names and relations"),
        size > 0 && h("span.fine", count(size, "statement")),
      ),
      h("ul.readers", meeting.readers.map(reader)),
      any &&
        h(
          "button.button.small",
          { onclick, "aria-expanded": open },
          open ? "Hide the findings" : "Show the findings",
        ),
      any && open && findings(meeting, reading),
    );
  }
}

function progress(meeting, { reported, found }, juror) {
  const report = reported.get(juror);
  if (report?.failure) return ballotMark(report);
  if (found?.has(juror)) {
    return h("span.revealed", h("strong", count(found.get(juror).length, "finding")));
  }
  if (report) return h("span.sealed", "Sealed");
  if (meeting.seats.get(juror).left) return h("span.verdict.void", "Left");
  if (meeting.reading === "open") return h("span.awaited.fine", "Reading…");
  if (meeting.reading === "called" && !meeting.ending) return h("span.fine", "About to read");
  return ballotMark({ failure: meeting.readingSilence });
}

function findings(meeting, reading) {
  const all = [...reading.found].flatMap(([juror, own]) => own.map((each) => [juror, each]));
  const item = ([juror, finding]) => {
    const dropped = reading.dropped.get(`${juror} ${JSON.stringify(finding)}`);
    return h(
      "li.turn",
      medallion(juror, meeting.names),
      h(
        "header",
        h("strong", juror),
        typeof finding?.action === "string" &&
          h("span.tag", { "data-tone": "plain" }, clip(actionName(finding.action), 40)),
      ),
      h("div", findingGist(finding, reading)),
      typeof finding?.reason === "string" && h("p.fine", clip(finding.reason, 400)),
      dropped && h("p.fine.dissents", `Not heard. ${dropped}`),
    );
  };
  const rest = all.length - MOST_FINDINGS;
  return [
    h("ul.findings", all.slice(0, MOST_FINDINGS).map(item)),
    rest > 0 && h("p.fine", `The record has ${count(rest, "more finding")}.`),
  ];
}
