// One stay on a page. Whatever the page started stops when the reader moves on.

import { render } from "./dom.js";

export class Visit {
  #leaving = new AbortController();
  #shell;
  #page;

  /** `shell` takes what concerns the whole frame: connected(bool), recount() and fail(error). */
  constructor({ page, shell, me, id, query }) {
    this.#page = page;
    this.#shell = shell;
    this.me = me;
    this.id = id;
    this.query = query;
    this.signal = this.#leaving.signal;
  }

  get over() {
    return this.signal.aborted;
  }

  get isAdmin() {
    return this.me.role === "admin";
  }

  end() {
    this.#leaving.abort();
  }

  show(title, ...content) {
    if (this.over) return;
    document.title = `${title} · Jury Mesh`;
    render(this.#page, content);
  }

  connected(isConnected) {
    if (!this.over) this.#shell.connected(isConnected);
  }

  /** The review queue may have changed. */
  recount() {
    this.#shell.recount();
  }

  /** Keeps a choice in the address, so that a reload or a link returns to it. */
  note(name, value) {
    if (value) this.query.set(name, value);
    else this.query.delete(name);
    const query = this.query.toString();
    history.replaceState(null, "", (location.hash.split("?")[0] || "#/") + (query && `?${query}`));
  }

  pause(milliseconds) {
    return new Promise((resolve) => setTimeout(resolve, milliseconds));
  }

  /**
   * Fetches and draws, and again every so often if `every` is given. Returns a function that does
   * so at once. An answer that a later request has overtaken is dropped.
   */
  async load(fetch, draw, every) {
    let latest = 0;
    const refresh = async () => {
      const turn = ++latest;
      try {
        const answer = await fetch();
        this.connected(true);
        if (turn === latest) draw(answer);
      } catch (error) {
        if (error.passing && turn > 1) this.connected(false);
        else if (!this.over) this.#shell.fail(error);
      }
    };
    await refresh();
    if (every) this.#repeat(refresh, every);
    return refresh;
  }

  async #repeat(refresh, every) {
    for (await this.pause(every); !this.over; await this.pause(every)) {
      if (!document.hidden) await refresh();
    }
  }
}
