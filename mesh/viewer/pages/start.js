// The forms that start a jury and that schedule one. They ask the same, but for the timing.

import { ApiError, newKey, post, serverNow } from "../core/api.js";
import { h, render } from "../core/dom.js";
import { count, fromNow, label, phaseName } from "../core/words.js";
import { getChoices, noJurorAdvice, noMemoryAdvice, settingsNotice } from "../parts/choices.js";
import { choice, field, form, group, input, mistake, select, typed } from "../parts/forms.js";
import { callout, notify } from "../parts/states.js";
import { agendaField, agendaFrom } from "./agenda.js";
import { recurrence, recurrenceFields } from "./recurrence.js";

const PURPOSE = "Find what is repeated, outdated or out of place, and lose no true fact.";

const KINDS = {
  statements: "Repeated, outdated and contradictory statements",
  entities: "Two names for one thing",
  vocabulary: "Keys, labels and types that mean the same",
  links: "Orphans, topics and dangling relations",
  noise: "Passing or empty notes",
  insights: "Reflections drawn from recent notes",
  rewrites: "Statements that are better merged or reworded",
  claims: "Guesses that are recorded as facts",
};

const STARTED_ALREADY =
  "An earlier press did start a jury, before the form was changed: it is under Meetings. " +
  "Press again to start this one as well.";

export function startPage(visit) {
  let key = newKey();
  return meetingForm(visit, {
    title: "Start a jury",
    submitText: "Start the jury",
    back: "#/",
    timing: startFields,
    async send(meeting, data) {
      const startsAt = data.get("startsAt")
        ? new Date(data.get("startsAt")).toISOString()
        : undefined;
      try {
        const { meetingId } = await post("meetings", { ...meeting, startsAt }, key);
        location.hash = `#/meetings/${meetingId}`;
      } catch (error) {
        if (error.rule !== "idempotency") throw error;
        key = newKey();
        throw new ApiError(error.status, STARTED_ALREADY);
      }
    },
  });
}

function startFields() {
  const caution = h("span.caution", { role: "status" });
  function oninput({ target: { value } }) {
    // The field counts whole minutes, so the present one is not yet past.
    const past = Date.parse(value) + 60_000 < serverNow();
    render(caution, past && `That was ${fromNow(value)}, so the jury would start at once.`);
  }
  const limits = { min: "1971-01-01T00:00", max: "2999-01-01T00:00" };
  const control = input("startsAt", { type: "datetime-local", ...limits, oninput });
  return h("div.fields", field("Starts at", control, ["Leave it empty to start now.", caution]));
}

export function schedulePage(visit) {
  return meetingForm(visit, {
    title: "Schedule a jury",
    submitText: "Save the schedule",
    back: "#/schedules",
    timing: recurrenceFields,
    async send(meeting, data) {
      const { name } = await post("schedules", { ...meeting, ...recurrence(data) });
      location.hash = "#/schedules";
      notify(`“${name}” is scheduled.`);
    },
  });
}

async function meetingForm(visit, { title, submitText, back, timing, send }) {
  const choices = await getChoices();
  const curable = choices.memories.length > 0;
  const business = (value, checked, disabled) => ({
    type: "radio",
    name: "business",
    value,
    checked,
    disabled,
  });
  const element = form(
    (data) => send(meetingFrom(data), data),
    group(
      "Business",
      h(
        "div.choices",
        choice(
          business("curation", curable, !curable),
          "Curate a memory",
          curable ? "Vote on what is repeated or out of place." : "There is none to curate yet.",
        ),
        choice(
          business("discussion", !curable),
          "Hold a discussion",
          "Debate an agenda. No memory is changed.",
        ),
      ),
    ),
    !curable && callout("doubt", "No memory yet.", noMemoryAdvice(visit)),
    h("fieldset.stack", { name: "curation" }, curationFields(choices, visit.isAdmin)),
    h("fieldset.stack", { name: "discussion" }, discussionFields(choices)),
    juryFields(choices),
    timing(),
    h(
      "div.actions",
      h("button.button.primary", submitText),
      h("a.button", { href: back }, "Cancel"),
    ),
  );
  element.addEventListener("change", () => suit(element, choices));
  suit(element, choices);
  visit.show(title, h("h1", title), settingsNotice(choices), h("section.card.padded", element));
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
  const amount = (name, max) =>
    input(name, { type: "number", min: 0, max, value: defaults[name], required: true });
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
      field("Most motions", amount("maxMotions", 5_000)),
      field("Most changes", amount("maxChanges", 1_000_000)),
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

function discussionFields({ protocols, jurors, participants }) {
  const advice = [noJurorAdvice(), participants.length > 0 && " Or invite outside agents below."];
  const describe = ({ name, phases }) => [name, `${name}: ${phases.map(phaseName).join(", ")}`];
  return [
    !jurors.some((juror) => juror.canArgue) && callout("doubt", "No jury yet.", advice),
    field("Title", input("title", { required: true, maxlength: 200 })),
    field("Purpose", input("purpose", { required: true, maxlength: 20_000 })),
    agendaField(),
    field("Protocol", select({ name: "protocol" }, protocols.map(describe), "default")),
  ];
}

function juryFields({ jurors, participants, defaults }) {
  const seat = (name, checked, detail) =>
    choice(
      { type: "checkbox", name: "jurors", "data-sends": "invitedParticipants", value: name, checked },
      name,
      detail,
    );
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
          "data-sends": "requiredForQuorum",
          min: 1,
          placeholder: defaults.quorum ?? "Everyone invited",
        }),
      ),
      field("Budget in USD", budget),
    ),
  ];
}

function meetingFrom(data) {
  const business = data.get("business") === "curation" ? curationFrom(data) : discussionFrom(data);
  const invitedParticipants = data.getAll("jurors");
  const requiredForQuorum = Number(data.get("quorum")) || undefined;
  if (!invitedParticipants.length) throw mistake("jurors", "Choose at least one juror.");
  if (requiredForQuorum > invitedParticipants.length) {
    const chosen = count(invitedParticipants.length, "juror");
    throw mistake("quorum", `That is more than the ${chosen} chosen.`);
  }
  return { ...business, invitedParticipants, requiredForQuorum, budget: Number(data.get("budget")) };
}

function curationFrom(data) {
  if (!data.has("kinds")) throw mistake("kinds", "Choose at least one thing to look for.");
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
  return {
    title: typed(data, "title", "Give the discussion a title."),
    purpose: typed(data, "purpose", "Say what the discussion is for."),
    protocol: data.get("protocol"),
    agenda: agendaFrom(data),
  };
}
