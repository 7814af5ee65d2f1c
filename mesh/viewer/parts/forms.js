// Labelled fields, and forms that keep what was typed when the server refuses it.

import { h, render } from "../core/dom.js";
import { callout } from "./states.js";

export function field(label, control, hint) {
  return h("label.field", h("span", label), control, hint && h("span.fine", hint));
}

export function input(name, attributes = {}) {
  return h("input", { name, autocomplete: "off", ...attributes });
}

/** `options` are [value, text]. */
export function select(attributes, options, chosen) {
  const option = ([value, text]) => h("option", { value, selected: value === chosen }, text);
  return h("select", attributes, options.map(option));
}

export function choice(attributes, title, detail) {
  return h(
    "label.choice",
    h("input", attributes),
    h("span", h("strong", title), detail && h("span.fine", detail)),
  );
}

export function group(legend, ...content) {
  return h("fieldset", h("legend", legend), content);
}

/** `submit` takes the form's data. What it throws is shown above the last child, the buttons. */
export function form(submit, ...content) {
  async function onsubmit(event) {
    event.preventDefault();
    const element = event.currentTarget;
    const problem = element.querySelector(".problem");
    if (element.ariaBusy === "true") return;
    element.ariaBusy = "true";
    try {
      await submit(new FormData(element));
      render(problem);
    } catch (error) {
      if (error.status === undefined) reportError(error);
      render(problem, callout("stop", "Not done.", error.message));
    } finally {
      element.ariaBusy = "false";
    }
  }
  const problem = h("div.problem", { role: "alert" });
  return h("form.stack", { onsubmit }, content.slice(0, -1), problem, content.at(-1));
}
