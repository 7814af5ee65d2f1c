// Labelled fields, and forms that keep what was typed when the server refuses it.

import { ApiError } from "../core/api.js";
import { h, render } from "../core/dom.js";
import { callout } from "./states.js";

const ABOUT_A_FIELD = /^(\w+)[\w.[\]]*: (.+)/s;
const BETWEEN_FIELDS = /; (?=[\w.[\]]+: )/;
const PLACE = ".field, fieldset";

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

/** An error to throw from a form's `submit`, about the control of that name. */
export function mistake(name, text) {
  return new ApiError(400, `${name}: ${text}`);
}

/** A field's text. The browser takes spaces alone for an answer, and the server does not. */
export function typed(data, name, ifBlank) {
  const text = data.get(name).trim();
  if (!text) throw mistake(name, ifBlank);
  return text;
}

/**
 * `submit` takes the form's data. An error that names a field, as the server's do, is shown at the
 * control with that `name` or `data-sends`. Any other is shown above the last child, the buttons.
 */
export function form(submit, ...content) {
  async function onsubmit(event) {
    event.preventDefault();
    const element = event.currentTarget;
    const problem = element.querySelector(".problem");
    if (element.ariaBusy === "true") return;
    element.ariaBusy = "true";
    unmark(element);
    render(problem);
    try {
      await submit(new FormData(element));
    } catch (error) {
      if (error.status === undefined) reportError(error);
      const unplaced = error.message.split(BETWEEN_FIELDS).filter((part) => !mark(element, part));
      // With no answer, the page cannot know whether it was done.
      const lead = error.passing && error.rule === null ? "Not confirmed." : "Not done.";
      render(problem, unplaced.length > 0 && callout("stop", lead, unplaced.join("; ")));
      element.querySelector("[aria-invalid]")?.focus();
    } finally {
      element.ariaBusy = "false";
    }
  }
  const problem = h("div.problem", { role: "alert" });
  const oninput = ({ target }) => unmark(target.closest(PLACE) ?? target);
  return h("form.stack", { onsubmit, oninput }, content.slice(0, -1), problem, content.at(-1));
}

/** Shows "FIELD: TEXT" at its field. Returns whether the form has that field to show it at. */
function mark(element, complaint) {
  const [, name, text] = ABOUT_A_FIELD.exec(complaint) ?? [];
  const control = [...element.querySelectorAll("input, select, textarea")].find(
    (each) => name && [each.name, each.dataset.sends].includes(name) && each.checkVisibility(),
  );
  const place = control?.closest(PLACE);
  if (!place) return false;
  control.ariaInvalid = "true";
  const sentence = text[0].toUpperCase() + text.slice(1) + (/[.?!]$/.test(text) ? "" : ".");
  place.append(h("span.mistake", { role: "alert" }, sentence));
  return true;
}

function unmark(within) {
  for (const each of within.querySelectorAll(".mistake")) each.remove();
  for (const each of within.querySelectorAll("[aria-invalid]")) each.ariaInvalid = null;
}
