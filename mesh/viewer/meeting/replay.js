// Replays a finished meeting: a slider over its events, and playback at a watchable pace.

import { h } from "../core/dom.js";
import { number, timeOfDay } from "../core/words.js";
import { Meeting } from "./fold.js";

/** How long playback rests on an event. The rest pass unseen. */
const REST_MS = new Map([
  ["spoke", 1_400],
  ["ballots_closed", 600],
  ["ballots_opened", 600],
  ["floor_given", 500],
  ["phase_started", 500],
  ["motion_proposed", 900],
  ["tool_called", 700],
  ["meeting_ended", 700],
  ["joined", 250],
  ["ballots_revealed", 140],
  ["ballot_cast", 70],
  ["decision_made", 60],
  ["write_ended", 60],
]);
const SHORTEST_REST_MS = 50;
const SPEEDS = [1, 4, 16];

export class Replay {
  /** The meeting as it stood at the slider, or null when the slider is at the end. */
  meeting = null;
  #timer = null;
  #speed = SPEEDS[0];

  constructor(visit, events, redraw) {
    this.visit = visit;
    this.events = events;
    this.redraw = redraw;
  }

  view() {
    const total = this.events.length;
    const seq = this.meeting?.seq ?? total;
    const place = `${number(seq)} of ${number(total)}`;
    const verb = this.#timer ? "Pause" : this.meeting ? "Play" : "Replay";
    return h(
      "section.replay",
      { "aria-label": "Replay" },
      h("button.button.primary", { onclick: () => this.#toggle() }, verb),
      h("input", {
        type: "range",
        min: 1,
        max: total,
        value: seq,
        "aria-label": "Position in the meeting",
        "aria-valuetext": `Event ${place}`,
        oninput: ({ target }) => this.#seek(target.valueAsNumber),
      }),
      h("span.place.fine", `${timeOfDay(this.events[seq - 1].at)} · ${place}`),
      h(
        "button.button.small",
        { onclick: () => this.#quicken(), "aria-label": `Speed: ${this.#speed} times` },
        `${this.#speed}×`,
      ),
    );
  }

  #seek(seq) {
    if (seq >= this.events.length) {
      this.meeting = null;
      this.#stop();
    } else {
      const start = this.meeting && this.meeting.seq <= seq ? this.meeting : new Meeting();
      this.meeting = start.advance(this.events, seq);
    }
    this.redraw();
  }

  #toggle() {
    if (!this.#timer) return this.#step();
    this.#stop();
    this.redraw();
  }

  #step() {
    if (this.visit.over) return;
    let seq = this.meeting?.seq ?? 0;
    let rest = 0;
    while (rest < SHORTEST_REST_MS && seq < this.events.length) {
      rest += (REST_MS.get(this.events[seq++].type) ?? 0) / this.#speed;
    }
    this.#timer = setTimeout(() => this.#step(), rest);
    this.#seek(seq);
  }

  #stop() {
    clearTimeout(this.#timer);
    this.#timer = null;
  }

  #quicken() {
    this.#speed = SPEEDS[(SPEEDS.indexOf(this.#speed) + 1) % SPEEDS.length];
    this.redraw();
  }
}
