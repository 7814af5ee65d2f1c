// The forms that start a jury and that schedule one. They ask the same, but for the timing.

import { ApiError, post } from "../core/api.js";
import { h } from "../core/dom.js";
import { label } from "../core/words.js";
import { getChoices } from "../parts/choices.js";
import { choice, field, form, group, input, select } from "../parts/forms.js";
import { notify } from "../parts/states.js";
import { recurrence, recurrenceFields } from "./recurrence.js";

const PURPOSE = "Find what is repeated, outdated or out of place, and lose no true fact.";

const KINDS = {
  statements: "Repeated, outdated and contradictory statements",
  entities: "Two names for one thing",
  vocabulary: "Keys, labels and types that mean the same",
  links: "Orphans, topics and dangling relations",
  noise: "Passing or empty notes",
  insights: "Reflections drawn from recent notes",
};

export function startPage(visit) {
  return meetingForm(visit, {
    title: "Start a jury",
    submitText: "Start the jury",
    timing: () =>
      h(
        "div.fields",
        field(
          "Starts at",
          input("startsAt", { type: "datetime-local" }),
          "Leave it empty to start now.",
        ),
      ),
    async send(meeting, data) {
      const startsAt = data.get("startsAt")
        ? new Date(data.get("startsAt")).toISOString()
        : undefined;
      const { meetingId } = await post("meetings", { ...meeting, startsAt });
      location.hash = `#/meetings/${meetingId}`;
    },
  });
}

export function schedulePage(visit) {
  return meetingForm(visit, {
    title: "Schedule a jury",
    submitText: "Save the schedule",
    timing: recurrenceFields,
    async send(meeting, data) {
      const { name } = await post("schedules", { ...meeting, ...recurrence(data) });
      location.hash = "#/schedules";
      notify(`“${name}” is scheduled.`);
    },
  });
}

async function meetingForm(visit, { title, submitText, timing, send }) {
  const choices = await getChoices();
  const curable = choices.memories.length > 0;
  const business = (value, checked, disabled) => ({
    type: "radio",
    name: "business",
    value,
    checked,
    disabled,
  });
  const noMemory = "Run mesh curate PATH once, or name one in mesh.toml and restart the server.";
  const element = form(
    (data) => send(meetingFrom(data), data),
    group(
      "Business",
      h(
        "div.choices",
        choice(
          business("curation", curable, !curable),
          "Curate a memory",
          curable ? "Vote on what is repeated or out of place." : noMemory,
        ),
        choice(
          business("discussion", !curable),
          "Hold a discussion",
          "Debate an agenda. No memory is changed.",
        ),
      ),
    ),
    h("fieldset.stack", { name: "curation" }, curationFields(choices, visit.isAdmin)),
    h("fieldset.stack", { name: "discussion" }, discussionFields(choices)),
    juryFields(choices),
    timing(),
    h(
      "div.actions",
      h("button.button.primary", submitText),
      h("a.button", { href: "#/" }, "Cancel"),
    ),
  );
  element.addEventListener("change", () => suit(element, choices));
  suit(element, choices);
  visit.show(title, h("h1", title), h("section.card.padded", element));
}

/** Shows the fields of the chosen business. A disabled field is neither checked nor sent. */
function suit({ elements }, { jurors }) {
  const business = elements.business.value;
  for (const name of ["curation", "discussion"]) {
    elements[name].hidden = elements[name].disabled = name !== business;
  }
  const mute = jurors.filter((juror) => !juror.canArgue).map((juror) => juror.name);
  const named = (name) => [...elements].filter((element) => element.name === name);
  for (const box of named("jurors"))
    bar(box, business === "discussion" && mute.includes(box.value));
  // The local panel abstains on every other kind, which would then lack a quorum.
  const panelSits = named("jurors").some((box) => box.checked && mute.includes(box.value));
  for (const box of named("kinds")) bar(box, panelSits && box.value !== "statements");
  elements.curation.querySelector(".panel-note").hidden = !panelSits;
}

/** A barred box is cleared, and gets back what it held when the bar is lifted. */
function bar(box, barred) {
  if (box.disabled === barred) return;
  if (barred) box.defaultChecked = box.checked;
  box.checked = !barred && box.defaultChecked;
  box.disabled = barred;
}

function curationFields({ memories, defaultMemory, kinds, defaults }, isAdmin) {
  const amount = (name) =>
    input(name, { type: "number", min: 0, value: defaults[name], required: true });
  const kind = ({ name, byDefault }) =>
    choice(
      { type: "checkbox", name: "kinds", value: name, checked: byDefault },
      label(name),
      KINDS[name],
    );
  return [
    h(
      "div.fields",
      field(
        "Memory",
        select(
          { name: "memory" },
          memories.map((name) => [name, name]),
          defaultMemory,
        ),
      ),
      field("Most motions", amount("maxMotions")),
      field("Most changes", amount("maxChanges")),
    ),
    group(
      "Look for",
      h("div.choices", kinds.map(kind)),
      h("p.panel-note.fine", "The local panel judges statements only."),
    ),
    choice(
      { type: "checkbox", name: "apply", disabled: !isAdmin },
      "Write the changes that carry",
      isAdmin
        ? "Otherwise it is a dry run, which you can apply later. Any change can be undone."
        : "Only an admin can.",
    ),
  ];
}

function discussionFields({ protocols }) {
  const describe = ({ name, phases }) => [name, `${name}: ${phases.map(label).join(", ")}`];
  const example = "How long should we keep logs?\nWhich queue do we adopt? | Redis | Kafka";
  return [
    field("Title", input("title", { required: true, maxlength: 200 })),
    field("Purpose", input("purpose", { required: true })),
    field(
      "Agenda",
      h("textarea", { name: "agenda", rows: 4, required: true, placeholder: example }),
      "One topic a line. Add options after | to put them to the vote; otherwise a juror drafts a resolution.",
    ),
    field("Protocol", select({ name: "protocol" }, protocols.map(describe), "default")),
  ];
}

function juryFields({ jurors, participants, defaults }) {
  const seat = (name, checked, detail) =>
    choice({ type: "checkbox", name: "jurors", value: name, checked }, name, detail);
  const own = jurors.map(({ name, model, canArgue, standing }) =>
    seat(name, standing, canArgue ? model : "Local panel: votes, but cannot discuss"),
  );
  const outside = participants.filter((name) => !jurors.some((juror) => juror.name === name));
  const budget = input("budget", {
    type: "number",
    min: 0,
    step: "any",
    value: defaults.budget.usd,
    required: true,
  });
  return [
    group(
      "Jurors",
      h(
        "div.choices",
        own,
        outside.map((name) => seat(name, false, "Outside agent")),
      ),
    ),
    h(
      "div.fields",
      field(
        "Quorum",
        input("quorum", {
          type: "number",
          min: 1,
          placeholder: defaults.quorum ?? "Everyone invited",
        }),
      ),
      field("Budget in USD", budget),
    ),
  ];
}

function meetingFrom(data) {
  const invitedParticipants = data.getAll("jurors");
  if (!invitedParticipants.length) throw new ApiError(400, "Choose at least one juror.");
  return {
    invitedParticipants,
    requiredForQuorum: Number(data.get("quorum")) || undefined,
    budget: Number(data.get("budget")),
    ...(data.get("business") === "curation" ? curationFrom(data) : discussionFrom(data)),
  };
}

function curationFrom(data) {
  return {
    title: `Curation of ${data.get("memory")}`,
    purpose: PURPOSE,
    agenda: [],
    memory: data.get("memory"),
    kinds: data.getAll("kinds"),
    apply: data.has("apply"),
    maxMotions: Number(data.get("maxMotions")),
    maxChanges: Number(data.get("maxChanges")),
  };
}

function discussionFrom(data) {
  const agenda = data
    .get("agenda")
    .split("\n")
    .map((line) =>
      line
        .split("|")
        .map((part) => part.trim())
        .filter(Boolean),
    )
    .filter((parts) => parts.length)
    .map(([topic, ...options]) => ({ topic, options: options.length ? options : undefined }));
  if (!agenda.length) throw new ApiError(400, "Give the agenda at least one topic.");
  return {
    title: data.get("title"),
    purpose: data.get("purpose"),
    protocol: data.get("protocol"),
    agenda,
  };
}
