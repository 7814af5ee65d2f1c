// Why a decision stands as it does: any veto or note, and each juror's ballots and reasons.

import { h } from "../core/dom.js";
import { withCitations } from "./citations.js";
import { ballotMark, medallion, status } from "./marks.js";
import { inPlainWords, marksADoubt, outcomeOf, rulingName } from "./ruling-words.js";
import { callout } from "./states.js";

const LEADS = {
  hung: ["doubt", "Hung."],
  flagged: ["doubt", "Flagged as a contradiction."],
  undone: ["plain", "Undone."],
  stale: ["stop", "Nothing was written."],
};

export function standingMark(decision) {
  if (marksADoubt(decision)) return status("flagged", "Disputed");
  if (decision.queued) return status("carried", "Waits for the memory");
  return status(decision.status, decision.status === "stale" ? "Not written" : undefined);
}

export function standing(decision) {
  const { status, note, ruledBy, verdict, history = [] } = decision;
  const veto = decision.veto ?? (status === "vetoed" && note);
  const [tone, lead] = LEADS[status] ?? ["plain", "Note."];
  // A write's own account takes the place of the decision's note, so the person's is looked up.
  const theirs = history.findLast(({ type }) => type === "ruled")?.note;
  const unruled = status === "flagged" && !ruledBy && "Both stay until a person rules.";
  const undone = status === "undone" && "No later jury will redo it.";
  const account = note !== theirs && inPlainWords(note);
  const remark = status !== "vetoed" && (account || unruled || undone);
  const unwritten = ruledBy && status === "carried" && outcomeOf(decision)[1];
  return [
    veto && callout("stop", "A guard vetoed the change.", veto),
    ruledBy && callout("ready", `${ruledBy} ruled: ${rulingName(verdict, decision)}.`, theirs),
    remark ? callout(tone, lead, remark) : unwritten && callout("doubt", unwritten),
  ];
}

export function reasons(decision) {
  const { ballots, dissent } = decision;
  const byJuror = Map.groupBy(ballots, (ballot) => ballot.juror);
  const names = [...byJuror.keys()];
  const opinion = ([juror, cast]) => {
    const last = cast.at(-1);
    const changed = cast.some(
      (ballot) => ballot.verdict && last.verdict && ballot.verdict !== last.verdict,
    );
    return h(
      "li.opinion.turn",
      { class: dissent.includes(juror) && "dissenting" },
      medallion(juror, names),
      h(
        "header",
        h("strong", juror),
        ballotMark(last, decision),
        dissent.includes(juror) && h("span.tag", { "data-tone": "doubt" }, "Dissents"),
        changed && h("span.tag", { "data-tone": "ready" }, "Changed its vote"),
      ),
      h("p.quoted", withCitations(last.reason)),
      cast
        .slice(0, -1)
        .filter((ballot) => !repeats(ballot, last))
        .map((ballot) => earlier(ballot, decision)),
    );
  };
  return (
    ballots.length > 0 &&
    h("section.reasons.card", h("header", h("h2", "Reasons")), h("ul", [...byJuror].map(opinion)))
  );
}

function repeats(ballot, last) {
  return ballot.verdict === last.verdict && ballot.reason === last.reason;
}

function earlier(ballot, decision) {
  const lead = `Round ${ballot.round} `;
  return h("p.earlier.fine", lead, ballotMark(ballot, decision), " ", withCitations(ballot.reason));
}
