// The form on which a person rules. A digit picks a verdict and Enter records it.

import { path, post } from "../core/api.js";
import { h } from "../core/dom.js";
import { recall, remember } from "../core/storage.js";
import { choice, field, form, group, input } from "./forms.js";
import { choicesOn, motionName, outcomeOf, rulingName } from "./ruling-words.js";
import { notify } from "./states.js";

/** Rulings go one after another, since each may need the memory to itself for its write. */
let sending = Promise.resolve();
/** By decision, the note of a ruling that the server has not taken, so that it is typed once. */
const unsentNotes = new Map();

/** Resolves to whether all went well. Its own notice says what came of it either way. */
async function send(decision, ruling) {
  const tell = (text, tone) =>
    notify([h("strong", motionName(decision)), ": ", text], tone, decision.id);
  try {
    const ruled = await post(path`decisions/${decision.id}/ruling`, ruling);
    const [tone, outcome] = outcomeOf(ruled);
    const link = h("a", { href: `#/decisions/${ruled.id}` }, "See it");
    tell([`${rulingName(ruled.verdict, ruled)}. ${outcome} `, link], tone);
    unsentNotes.delete(decision.id);
    return true;
  } catch (error) {
    if (error.status === undefined) reportError(error);
    tell(error.message, "stop");
    return false;
  }
}

/** `follow` is called as soon as the person rules, with the promise of whether it went well. */
export function rulingForm(visit, decision, follow) {
  async function submit(data) {
    const ruling = {
      verdict: data.get("verdict"),
      note: data.get("note"),
      apply: data.has("apply"),
      name: data.get("name")?.trim(),
      seen: decision.updatedAt,
    };
    remember("hold-rulings", ruling.apply ? null : "yes");
    unsentNotes.set(decision.id, ruling.note);
    const holdTheTab = (event) => event.preventDefault();
    addEventListener("beforeunload", holdTheTab);
    sending = sending
      .then(() => send(decision, ruling))
      .finally(() => removeEventListener("beforeunload", holdTheTab));
    await follow(sending);
    visit.recount();
  }
  const option = ({ verdict, name, detail }, index) =>
    choice(
      { type: "radio", name: "verdict", value: verdict, required: true },
      [name, index < 9 && h("kbd", { "aria-hidden": true }, index + 1)],
      detail,
    );
  const nameField = input("name", {
    required: true,
    defaultValue: recall("name") ?? "",
    autocomplete: "name",
    oninput: ({ target }) => remember("name", target.value),
  });
  return h(
    "section.ruling.card",
    { "data-key": `ruling on ${decision.id} at ${decision.updatedAt}` },
    h("header", h("h2", "Your ruling"), h("p.fine", "It is signed, and binds every later jury.")),
    form(
      submit,
      group(h("span.unseen", "Verdict"), h("div.choices", choicesOn(decision).map(option))),
      h(
        "div.fields",
        field("Why, for the record", input("note", { defaultValue: unsentNotes.get(decision.id) })),
        !visit.me.name && field("Your name", nameField),
      ),
      h(
        "div.actions",
        h("button.button.primary", "Record the ruling"),
        h(
          "label.fine",
          input("apply", { type: "checkbox", defaultChecked: !recall("hold-rulings") }),
          " Write its change at once",
        ),
      ),
    ),
  );
}

/** Calls `keys[key]`, and picks a verdict for a digit, except while the reader is typing. */
export function listenForKeys(visit, keys = {}) {
  function onkeydown(event) {
    const typing = event.target.matches(
      "textarea, select, input:not([type=radio], [type=checkbox])",
    );
    if (typing || event.ctrlKey || event.metaKey || event.altKey || event.target.closest("dialog"))
      return;
    const verdict =
      /^[1-9]$/.test(event.key) && document.getElementsByName("verdict")[event.key - 1];
    if (verdict) {
      verdict.checked = true;
      verdict.focus();
    } else if (Object.hasOwn(keys, event.key)) keys[event.key]();
    else return;
    event.preventDefault();
  }
  document.addEventListener("keydown", onkeydown, { signal: visit.signal });
}
