// The transcript: all of it or one thread, through a window that keeps to the latest entries.

import { h } from "../core/dom.js";
import { clip } from "../core/words.js";
import { pager } from "../parts/paging.js";
import { entryView } from "./entries.js";
import { motionGist } from "./findings.js";

const WINDOW = 50;
const MOST_THREADS = 100;

export class Transcript {
  /** Where the window starts, or null while it follows the latest. */
  #offset = null;

  constructor(visit, redraw) {
    this.visit = visit;
    this.redraw = redraw;
  }

  /** "", "motion:ID" or "topic:NAME". */
  get #thread() {
    return this.visit.query.get("thread") ?? "";
  }

  get motionId() {
    return this.#thread.match(/^motion:(.*)/)?.[1];
  }

  openMotion(motionId) {
    this.#open(motionId ? `motion:${motionId}` : "");
    if (motionId)
      document.querySelector(".transcript > header").scrollIntoView({ block: "nearest" });
  }

  #open(thread) {
    this.visit.note("thread", thread);
    this.#go(null);
  }

  #go(offset) {
    this.#offset = offset;
    this.redraw();
  }

  view(meeting) {
    const thread = this.#thread;
    const inThread = ({ motionId, topic, inThreadOnly }) =>
      thread ? thread === `motion:${motionId}` || thread === `topic:${topic}` : !inThreadOnly;
    const entries = meeting.entries.filter(inThread);
    const end = Math.max(0, entries.length - WINDOW);
    const offset = Math.min(this.#offset ?? end, end);
    const motion = meeting.motions.get(this.motionId);
    const context = { meeting, threaded: Boolean(motion), openMotion: (id) => this.openMotion(id) };
    const shown = entries.slice(offset, offset + WINDOW).map((entry) => entryView(entry, context));
    const go = (to) => this.#go(to < end ? to : null);
    return h(
      "section.transcript.card",
      { "aria-label": "Transcript" },
      h("header", h("h2", "Transcript"), this.#threads(meeting)),
      motion && h("div.subject", motionGist(motion)),
      pager({
        offset,
        size: WINDOW,
        total: entries.length,
        go,
        name: "Entries",
        back: "Earlier",
        on: "Later",
      }),
      h(
        "div.log",
        {
          "data-key": `${thread} ${this.#offset}`,
          role: "log",
          "aria-label": "Entries",
          tabindex: 0,
        },
        shown.length ? h("ol", shown) : h("p.silence.muted", "Nothing has been said here."),
      ),
    );
  }

  #threads(meeting) {
    const spokenOn = [...meeting.speeches.values()].map((speech) => speech.topic);
    const topics = new Set([...meeting.spec.agenda.map((item) => item.topic), ...spokenOn]);
    topics.delete(null);
    const debated = [...meeting.motions.values()].filter((motion) => motion.debated);
    const motions = new Set([
      ...debated.slice(0, MOST_THREADS),
      meeting.motions.get(this.motionId),
    ]);
    motions.delete(undefined);
    const option = (value, text) =>
      h("option", { "data-key": value, value, selected: value === this.#thread }, clip(text, 60));
    const motionOption = ({ id, exhibit, question }) =>
      option(`motion:${id}`, `${id}: ${exhibit.statements?.[0]?.text ?? question}`);
    const group = (label, options) =>
      options.length > 0 && h("optgroup", { "data-key": label, label }, options);
    return h(
      "select",
      { "aria-label": "Thread", onchange: ({ target }) => this.#open(target.value) },
      option("", "All threads"),
      group(
        "Topics",
        [...topics].map((topic) => option(`topic:${topic}`, topic)),
      ),
      group("Motions", [...motions].map(motionOption)),
    );
  }
}
