// The top of every page: the sections, the connection, the theme and who is signed in.

import { get } from "./core/api.js";
import { h, render } from "./core/dom.js";
import { remember } from "./core/storage.js";
import { number } from "./core/words.js";
import { status } from "./parts/marks.js";

const SECTIONS = [
  ["Meetings", "#/"],
  ["Memory", "#/memory"],
  ["Review", "#/review"],
  ["Jurors", "#/jurors"],
  ["Health", "#/health"],
  ["Schedules", "#/schedules"],
];

const systemIsDark = matchMedia("(prefers-color-scheme: dark)");

export class Masthead {
  #shown = { me: null, section: null, connected: true, waiting: 0 };

  constructor(element, page, signedOut) {
    this.element = element;
    this.page = page;
    this.signedOut = signedOut;
    systemIsDark.addEventListener("change", () => this.update({}));
  }

  update(changes) {
    const { me, section, connected, waiting } = Object.assign(this.#shown, changes);
    const link = ([name, href]) =>
      h(
        "a",
        { href, "aria-current": name === section ? "page" : null },
        name,
        name === "Review" && waiting > 0 && [" ", h("span.count", number(waiting))],
      );
    const otherTheme = isDark() ? "Light" : "Dark";
    render(
      this.element,
      h("button.skip.button", { onclick: () => this.page.focus() }, "Skip to the page"),
      h(
        "a.brand",
        { href: "#/" },
        h("img", { src: "viewer/icon.svg", alt: "", width: 26, height: 26 }),
        "Jury Mesh",
      ),
      me && h("nav", { "aria-label": "Sections" }, SECTIONS.map(link)),
      h(
        "div.actions",
        h("span.connection", { role: "status" }, !connected && status("live", "Reconnecting…")),
        h(
          "button.plain",
          { onclick: () => this.#wear(otherTheme), "aria-label": `${otherTheme} theme` },
          otherTheme,
        ),
        me?.signedIn && [
          h("span.caller", { title: `Role: ${me.role}` }, me.name),
          h("button.plain", { onclick: () => this.#signOut() }, "Sign out"),
        ],
      ),
    );
  }

  /** The count is a convenience. If it cannot be had, the page itself says what is wrong. */
  async recount() {
    const queue = await get("review", { limit: 1 }).catch(() => null);
    if (queue) this.update({ waiting: queue.total });
  }

  #wear(theme) {
    document.documentElement.dataset.theme = theme.toLowerCase();
    remember("theme", theme.toLowerCase());
    this.update({});
  }

  #signOut() {
    remember("token", null);
    this.signedOut();
  }
}

function isDark() {
  const { theme } = document.documentElement.dataset;
  return theme ? theme === "dark" : systemIsDark.matches;
}
