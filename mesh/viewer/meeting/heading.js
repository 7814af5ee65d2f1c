// A meeting's title and standing, and what can be done with it and its record.

import { get, path, post, serverNow } from "../core/api.js";
import { h } from "../core/dom.js";
import { count, duration, label, memoryName, moment } from "../core/words.js";
import { action, agree, attempt } from "../parts/actions.js";
import { ended, facts, status } from "../parts/marks.js";
import { callout } from "../parts/states.js";
import { outcomes } from "./minutes.js";

const MOST_CAUSES = 5;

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

  view(meeting, replaying, turn) {
    const { spec, ending } = meeting;
    const mark = replaying ? status("upcoming", "Replay") : standing(meeting, turn);
    const cutShort = ending && ending.outcome !== "completed";
    return [
      h(
        "header.heading",
        h("div", h("h1", spec.title), h("p.muted", spec.purpose), about(meeting, mark)),
        h("div.actions", ending ? this.#afterwards(meeting) : this.#cancel(meeting)),
      ),
      cutShort && callout("doubt", "Ended early.", ending.reason),
      absences(meeting),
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
    const verify = async () => {
      const { seq } = meeting;
      this.#check = { ...(await get(path`meetings/${meeting.id}/verification`)), seq };
      this.redraw();
    };
    return [action("Verify", verify), exportMenu(meeting.id)];
  }
}

function about(meeting, mark) {
  const { spec, ending, startsAt, beganAt, schedule, convener } = meeting;
  const seconds = ending && beganAt && (Date.parse(ending.at) - Date.parse(beganAt)) / 1000;
  return facts(
    mark,
    spec.memory
      ? `${spec.apply ? "Curates" : "Dry run on"} ${memoryName(spec.memory)}`
      : "Discussion",
    moment(beganAt ?? startsAt),
    seconds > 0 && `Took ${duration(seconds)}`,
    schedule
      ? ["Called by the schedule ", h("a", { href: "#/schedules" }, schedule)]
      : convener && `Called by ${convener}`,
  );
}

function standing(meeting, turn) {
  const { ending, position, startsAt, motions } = meeting;
  if (!ending && position >= 0) return status("live");
  if (!ending && turn?.waiting) return status("upcoming", "Waiting");
  if (!ending) return status(Date.parse(startsAt) > serverNow() ? "upcoming" : "live");
  const { undecided, unmoved } = outcomes(meeting);
  const unheard = [...motions.values()].filter(({ decision }) => decision?.retry).length;
  return ended({ outcome: ending.outcome, unheard, unresolved: undecided.length + unmoved.length });
}

/** Why jurors gave no ballot or report, such as a refused key, in the provider's words. */
function absences({ failures, seats, motions }) {
  const failed = [...failures.values()].map(({ juror, failure, detail, ballots, readings }) => {
    const missed = [ballots && count(ballots, "ballot"), readings && count(readings, "reading")];
    return [`${juror} failed ${missed.filter(Boolean).join(" and ")}.`, detail || label(failure)];
  });
  const left = [...seats.values()].filter((seat) => seat.left);
  const causes = [...left.map(({ name, left }) => [`${name} left.`, left]), ...failed];
  const unheard = [...motions.values()].filter(({ decision }) => decision?.retry).length;
  const again = "Too few valid ballots were cast. The next meeting asks again.";
  return [
    causes.slice(0, MOST_CAUSES).map(([what, why]) => callout("stop", what, why)),
    unheard > 0 && callout("doubt", `${count(unheard, "motion")} not heard.`, again),
  ];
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
