// A finished meeting's result as a diff of the memory, to accept or reject singly or all at once.

import { get, path, post } from "../core/api.js";
import { h } from "../core/dom.js";
import { recall } from "../core/storage.js";
import { count, number } from "../core/words.js";
import { action, agree } from "../parts/actions.js";
import { pager } from "../parts/paging.js";
import { callout, loading } from "../parts/states.js";
import { apply, undo } from "../parts/writes.js";
import { awaitsAPerson } from "./fold.js";
import { hunkView } from "./hunk.js";

const PAGE = 20;
const RETRY_MS = 3_000;

const isOpen = (change) => change.status === "carried" && !change.writtenIn;

export class Changes {
  #answer = null;
  #problem = null;
  /** The last event that `#answer` reflects, or is being fetched for. */
  #seq = 0;
  #fetching = false;
  #offset = 0;

  constructor(visit, redraw) {
    this.visit = visit;
    this.redraw = redraw;
  }

  view(meeting) {
    const decisions = [...meeting.motions.values()].flatMap((motion) => motion.decision ?? []);
    if (!meeting.ending || !decisions.length) return null;
    this.#keepUp(meeting);
    const waiting = decisions.filter(awaitsAPerson).length;
    const changes = this.#answer?.changes;
    const offset = this.#offset < changes?.length ? this.#offset : 0;
    const hunk = (change) => hunkView(change, this.visit.isAdmin && this.#buttons(change));
    return h(
      "section.changes.card",
      { "aria-label": "Changes to the memory" },
      h(
        "header",
        h("div", h("h2", "Changes to the memory"), changes && h("p.fine", summary(changes))),
        changes && this.visit.isAdmin && h("div.actions", this.#buttonsForAll(meeting, changes)),
      ),
      this.#problem && callout("stop", "The changes could not be fetched.", this.#problem),
      this.#answer?.unreadable &&
        callout("doubt", "Shown without their context.", this.#answer.unreadable),
      changes
        ? h("ol", changes.slice(offset, offset + PAGE).map(hunk))
        : !this.#problem && loading("Comparing with the memory…"),
      pager({
        offset,
        size: PAGE,
        total: changes?.length ?? 0,
        name: "Changes",
        go: (to) => this.#turnTo(to),
      }),
      waiting > 0 &&
        h(
          "p.backlog.fine",
          `The jury left ${count(waiting, "question")} to a person. `,
          h("a", { href: "#/review" }, "Go to the review"),
        ),
    );
  }

  /** The later decision that has made this motion's change, if there is one. */
  writtenIn(motionId) {
    return this.#answer?.changes.find((change) => change.motionId === motionId)?.writtenIn;
  }

  /** Every write and ruling is an event, so the diff is fetched again whenever there are more. */
  async #keepUp({ id, seq }) {
    if (this.#fetching || seq === this.#seq) return;
    this.#fetching = true;
    try {
      this.#answer = await get(path`meetings/${id}/changes`);
      [this.#seq, this.#problem] = [seq, null];
    } catch (error) {
      this.#problem = error.message;
      if (error.passing) await this.visit.pause(RETRY_MS);
      else this.#seq = seq;
    }
    this.#fetching = false;
    this.redraw();
  }

  #turnTo(offset) {
    this.#offset = offset;
    this.redraw();
    document.querySelector(".changes").scrollIntoView();
  }

  #buttons(change) {
    const { id, motionId } = change;
    const button = (verb, work) => {
      const named = () => work().then((done) => done && `${motionId}: ${done}`);
      return action(verb, named, { class: "small", "aria-label": `${verb} ${motionId}` });
    };
    if (change.status === "applied") return button("Undo", () => undo(this.visit, id));
    return (
      isOpen(change) && [
        button("Accept", () => apply(this.visit, id)),
        change.refusal && button("Reject", () => this.#reject([change])),
      ]
    );
  }

  #buttonsForAll({ id }, changes) {
    const open = changes.filter(isOpen);
    const accepted = open.filter((change) => !change.deferred);
    const rejected = open.filter((change) => change.refusal);
    const applied = changes.filter((change) => change.status === "applied");
    const ids = (some) => some.map((change) => change.id);
    const button = (verb, { length }, consequence, work, attributes) => {
      const text = `${verb} ${count(length, "change")}`;
      const asked = async () => (await agree(`${text}?`, consequence, verb)) && work();
      return length > 0 && action(text, asked, attributes);
    };
    return [
      button(
        "Accept",
        accepted,
        "They are written to the memory, and can be undone.",
        () => apply(this.visit, id, ids(accepted)),
        { class: "primary" },
      ),
      button("Reject", rejected, "Nothing is written. No later jury will make them.", () =>
        this.#reject(rejected),
      ),
      applied.length > 0 &&
        action(`Undo ${count(applied.length, "change")}`, () => undo(this.visit, id, ids(applied))),
    ];
  }

  /** To reject a change is to rule for the verdict that changes nothing. */
  async #reject(changes) {
    const name = this.visit.me.name ?? (recall("name")?.trim() || undefined);
    for (const { id, refusal, updatedAt } of changes) {
      await post(path`decisions/${id}/ruling`, { verdict: refusal, name, seen: updatedAt });
    }
    const them = changes.length > 1 ? "them" : "it";
    return `${count(changes.length, "change")} rejected. No later jury will make ${them}.`;
  }
}

function summary(changes) {
  if (!changes.length) return "The jury carried none.";
  const open = changes.filter(isOpen).length;
  const applied = changes.filter((change) => change.status === "applied").length;
  const elsewhere = changes.filter((change) => change.writtenIn).length;
  const parts = [
    [open, "proposed and not yet written"],
    [applied, "written"],
    [elsewhere, "written by a later meeting"],
    [changes.length - open - applied - elsewhere, "not made"],
  ];
  return parts.flatMap(([total, text]) => (total ? `${number(total)} ${text}` : [])).join(" · ");
}
