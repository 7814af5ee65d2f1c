// Buttons that ask the server to do something, and the question put before a weighty one.

import { h } from "../core/dom.js";
import { notify } from "./states.js";

const underWay = new Set();

/** Runs `work` once at a time under its name, and shows what it returns or why it failed. */
export async function attempt(name, work) {
  if (underWay.has(name)) return;
  underWay.add(name);
  try {
    const done = await work();
    if (done) notify(done);
  } catch (error) {
    if (error.status === undefined) reportError(error);
    notify(error.message, "stop");
  } finally {
    underWay.delete(name);
  }
}

export function action(text, work, attributes = {}) {
  const name = attributes["aria-label"] ?? text;
  return h("button.button", { onclick: () => attempt(name, work), ...attributes }, text);
}

/** A question is about the page on which it was put, so leaving that page answers no. */
export function closeDialogs() {
  for (const dialog of document.querySelectorAll("dialog")) dialog.close();
}
addEventListener("hashchange", closeDialogs);

/** Resolves to whether the reader agreed. */
export function agree(question, consequence, yes) {
  const dialog = h(
    "dialog.card.padded",
    { "aria-label": question },
    h(
      "form.stack",
      { method: "dialog" },
      h("h2", question),
      h("p.muted", consequence),
      h(
        "div.actions",
        h("button.button.primary", { value: "yes" }, yes),
        h("button.button", { autofocus: true }, "Go back"),
      ),
    ),
  );
  document.body.append(dialog);
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.onclose = () => {
      dialog.remove();
      resolve(dialog.returnValue === "yes");
    };
  });
}
