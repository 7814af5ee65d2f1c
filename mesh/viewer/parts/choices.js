// What a form or a picker can offer, and what to type when that is not enough.

import { get, path } from "../core/api.js";
import { h } from "../core/dom.js";
import { select } from "./forms.js";
import { callout, empty } from "./states.js";

const code = (text) => h("code", text);
const restart = () => ["stop ", code("mesh serve"), " and start it again"];

/** Its `memories` are the configured ones, and then for an admin those curated here by path. */
export async function getChoices() {
  const choices = await get("choices");
  return { ...choices, memories: [...choices.memories, ...choices.curated] };
}

export function settingsNotice({ settings }) {
  if (settings === "same") return null;
  return settings === "changed"
    ? callout("doubt", "The settings have changed.", "To use them, ", restart(), ".")
    : callout(
        "stop",
        "The settings now have an error.",
        "Run ",
        code("mesh doctor"),
        " to find it. Then ",
        restart(),
        ".",
      );
}

export function noMemoryAdvice({ isAdmin }) {
  const name = ["run ", code("mesh init"), " in your project, then ", restart(), "."];
  if (!isAdmin) return ["None is named in the settings. To name one, ", name];
  return [
    "Run ",
    code("mesh curate PATH"),
    " on a memory file or a folder of notes, and reload. Or ",
    name,
  ];
}

export function noJurorAdvice() {
  return [
    "No juror here can discuss. Set a provider's key, as with ",
    code("export ANTHROPIC_API_KEY=…"),
    ", then ",
    restart(),
    ".",
  ];
}

/** The memory that a page's address asks for, and the control that changes it. */
export class MemoryPicker {
  constructor(visit, choices) {
    this.visit = visit;
    this.choices = choices;
  }

  get memory() {
    const { memories, defaultMemory } = this.choices;
    const asked = this.visit.query.get("memory");
    return memories.includes(asked) ? asked : (defaultMemory ?? memories[0]);
  }

  control(picked) {
    const onchange = ({ target }) => {
      this.visit.note("memory", target.value);
      picked();
    };
    const options = this.choices.memories.map((name) => [name, name]);
    return options.length > 1 && select({ "aria-label": "Memory", onchange }, options, this.memory);
  }

  /** A memory that cannot be read is told of on the page, so that another can still be picked. */
  async read(what, query) {
    const { memory } = this;
    try {
      return { ...(await get(path`memories/${memory}/${what}`, query)), memory };
    } catch (error) {
      if (!error.status || error.status === 401) throw error;
      return { memory, problem: callout("stop", "It cannot be read.", error.message) };
    }
  }

  showThatThereIsNone(title) {
    const nothing = h("div.card", empty("No memory yet", noMemoryAdvice(this.visit)));
    this.visit.show(title, h("h1", title), settingsNotice(this.choices), nothing);
  }
}
