// A meeting's title and standing, and what can be done with it and its record.

import { get, path, post } from "../core/api.js";
import { h } from "../core/dom.js";
import { count, duration, memoryName, moment } from "../core/words.js";
import { action, agree, attempt } from "../parts/actions.js";
import { facts, status } from "../parts/marks.js";
import { callout } from "../parts/states.js";
import { write } from "../parts/writes.js";

const FORMATS = [
  ["json", "JSON, to verify"],
  ["markdown", "Markdown, to read"],
  ["csv", "CSV, for a spreadsheet"],
];

export class Heading {
  #check = null;

  constructor(visit, redraw) {
    this.visit = visit;
    this.redraw = redraw;
  }

  view(meeting, replaying) {
    const { spec, ending } = meeting;
    const cutShort = ending && ending.outcome !== "completed";
    return [
      h(
        "header.heading",
        h("div", h("h1", spec.title), h("p.muted", spec.purpose), about(meeting, replaying)),
        h("div.actions", ending ? this.#afterwards(meeting) : this.#cancel(meeting)),
      ),
      cutShort && callout("doubt", "Ended early.", ending.reason),
      meeting.abandoned && callout("stop", "The memory could not be written.", meeting.abandoned),
      this.#check?.seq === meeting.seq && finding(this.#check),
    ];
  }

  #cancel({ id, convener }) {
    const { isAdmin, me } = this.visit;
    if (!isAdmin && !(me.name && me.name === convener)) return null;
    return action("Cancel meeting", async () => {
      const warning = "It ends at once, and writes nothing to the memory.";
      if (await agree("Cancel this meeting?", warning, "Cancel it")) {
        await post(path`meetings/${id}/cancel`, { reason: "It was stopped from the viewer." });
      }
    });
  }

  #afterwards(meeting) {
    const decisions = [...meeting.motions.values()].map((motion) => motion.decision ?? {});
    const carried = decisions.filter((each) => each.status === "carried" && !each.deferred).length;
    const applied = decisions.filter((each) => each.status === "applied").length;
    const writeAll = (verb, total, consequence, attributes) => {
      const text = `${verb} ${count(total, "change")}`;
      const work = async () =>
        (await agree(`${text}?`, consequence, verb)) && write(this.visit, verb, meeting.id);
      return this.visit.isAdmin && total > 0 && action(text, work, attributes);
    };
    const verify = async () => {
      const { seq } = meeting;
      this.#check = { ...(await get(path`meetings/${meeting.id}/verification`)), seq };
      this.redraw();
    };
    return [
      writeAll("Apply", carried, "They are written to the memory, and can be undone.", {
        class: "primary",
      }),
      writeAll("Undo", applied, "The memory gets back what it had. No jury will redo them."),
      action("Verify", verify),
      exportMenu(meeting.id),
    ];
  }
}

function about(meeting, replaying) {
  const { spec, ending, startsAt } = meeting;
  const upcoming = meeting.position < 0 && Date.parse(startsAt) > Date.now();
  const seconds = ending && (Date.parse(ending.at) - Date.parse(startsAt)) / 1000;
  return facts(
    replaying
      ? status("upcoming", "Replay")
      : status(ending?.outcome ?? (upcoming ? "upcoming" : "live")),
    spec.memory
      ? `${spec.apply ? "Curates" : "Dry run on"} ${memoryName(spec.memory)}`
      : "Discussion",
    moment(startsAt),
    seconds > 0 && `Took ${duration(seconds)}`,
    meeting.convener && `Called by ${meeting.convener}`,
  );
}

function finding({ valid, underWay, events, firstBadEvent, problem, publicKey }) {
  if (valid) {
    const checked = `All ${count(events, "event")} are chained and signed, and the recount agrees.`;
    return callout("good", "The record is valid.", checked, " Key ", h("code", publicKey));
  }
  if (underWay) return callout("doubt", "Not signed yet.", "Try again when its writes are done.");
  return callout(
    "stop",
    `The record fails${firstBadEvent ? ` at event ${firstBadEvent}` : ""}.`,
    problem,
  );
}

function exportMenu(meetingId) {
  const item = ([format, text]) => {
    const onclick = ({ target }) => {
      target.closest("details").open = false;
      attempt(text, () => download(meetingId, format));
    };
    return h("button.plain", { onclick }, text);
  };
  const onkeydown = ({ key, currentTarget }) => {
    if (key !== "Escape") return;
    currentTarget.open = false;
    currentTarget.querySelector("summary").focus();
  };
  return h(
    "details.menu",
    { onkeydown },
    h("summary.button", "Export"),
    h("div.card", FORMATS.map(item)),
  );
}

async function download(meetingId, format) {
  const { filename, mediaType, content } = await get(path`meetings/${meetingId}/export`, {
    format,
  });
  const href = URL.createObjectURL(new Blob([content], { type: mediaType }));
  h("a", { href, download: filename }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
