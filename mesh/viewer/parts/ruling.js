// The form on which a person rules. A digit picks a verdict and Enter records it.

import { path, post } from "../core/api.js";
import { h } from "../core/dom.js";
import { recall, remember } from "../core/storage.js";
import { clip, verdictName } from "../core/words.js";
import { attempt } from "./actions.js";
import { choice, field, form, group, input } from "./forms.js";

const inBrief = (sentence) => clip(sentence[0].toUpperCase() + sentence.slice(1), 160);

/** Rulings go one after another, since each may need the memory to itself for its write. */
let sending = Promise.resolve();

export function rulingForm(visit, decision, ruled) {
  async function submit(data) {
    const name = data.get("name")?.trim();
    const ruling = {
      verdict: data.get("verdict"),
      note: data.get("note"),
      apply: data.has("apply"),
      name,
    };
    remember("hold-rulings", ruling.apply ? null : "yes");
    // A ruling can stand though its write fails. The form then goes, so a notice tells of both.
    const send = async () => {
      const sent = { ...ruling, seen: decision.updatedAt };
      const { id, verdict, status } = await post(path`decisions/${decision.id}/ruling`, sent);
      const link = h("a", { href: `#/decisions/${id}` }, "See it");
      const about = clip(decision.statements[0]?.text ?? decision.question, 50);
      const ruled = `Ruled on ${decision.motionId}, “${about}”: ${verdictName(verdict)}.`;
      return [`${ruled} The decision is now ${status}. `, link];
    };
    sending = sending.then(() => attempt("ruling", send));
    await sending;
    visit.recount();
    await ruled();
  }
  const option = ({ verdict, effect }, index) =>
    choice(
      { type: "radio", name: "verdict", value: verdict, required: true },
      [verdictName(verdict), index < 9 && h("kbd", { "aria-hidden": true }, index + 1)],
      effect ? inBrief(effect.sentence) : "Changes nothing",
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
      group(h("span.unseen", "Verdict"), h("div.choices", decision.choices.map(option))),
      h(
        "div.fields",
        field("Why, for the record", input("note")),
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
