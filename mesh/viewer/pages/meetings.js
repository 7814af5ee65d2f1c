// Live, upcoming and past meetings, with one search over them and over what they decided.

import { get, path } from "../core/api.js";
import { h } from "../core/dom.js";
import { clip, count, label, memoryName, number, phaseName } from "../core/words.js";
import { ended, facts, medallion, status, when } from "../parts/marks.js";
import { pager } from "../parts/paging.js";
import { empty } from "../parts/states.js";

const GROUPS = ["live", "upcoming", "past"];
const STATUSES = ["applied", "carried", "hung", "vetoed", "flagged", "undone", "stale", "kept"];
const PAGE = 20;
const NOTHING = { decisions: [], total: 0 };
const MOST_FACES = 5;
const POLL_MS = 3_000;
const TYPING_MS = 200;

export async function meetingsPage(visit) {
  let offsets = {};
  let typing = null;
  let mentions = { asked: null };

  async function fetchAll() {
    const search = visit.query.get("search") ?? "";
    const list = (group) =>
      get("meetings", { when: group, search, limit: PAGE, cursor: offsets[group] });
    const [mentioned, schedules, ...lists] = await Promise.all([
      findDecisions(search),
      findSchedules(search),
      ...GROUPS.map(list),
    ]);
    await Promise.all(lists[0].meetings.map(askWhoseTurn));
    return { search, lists, mentioned, schedules };
  }

  // Searching decisions is the dearer query, so it is asked once for each search and page.
  async function findDecisions(text) {
    if (!/[\p{L}\p{N}]/u.test(text)) return NOTHING;
    const cursor = offsets.decisions ?? 0;
    const asked = `${cursor} ${text}`;
    if (asked === mentions.asked) return mentions.found;
    const found = await get("why", { text, limit: PAGE, cursor });
    mentions = { asked, found };
    return found;
  }

  function oninput({ target }) {
    visit.note("search", target.value.trim());
    offsets = {};
    clearTimeout(typing);
    typing = setTimeout(refresh, TYPING_MS);
  }

  function section(key, title, rows, total) {
    const go = (offset) => {
      offsets[key] = offset;
      refresh();
    };
    const offset = offsets[key] ?? 0;
    const paging = pager({ offset, size: PAGE, total, go, name: title });
    return total > 0 && listing(title, rows, total, paging);
  }

  function draw({ search, lists, mentioned, schedules }) {
    const none = [...lists, mentioned].every(({ total }) => !total) && !schedules.length;
    const loosely = mentioned.decisions.some(({ byMeaning }) => byMeaning);
    const mayStart = visit.me.role !== "viewer";
    const start = mayStart && h("a.button.primary", { href: "#/start" }, "Start a jury");
    visit.show(
      "Meetings",
      h(
        "header.heading",
        h(
          "div",
          h("h1", "Meetings"),
          h("p.muted", "Watch a jury at work, or read what one decided."),
        ),
        h(
          "div.actions",
          visit.isAdmin && h("a.button", { href: "#/schedules/new" }, "Schedule one"),
          start,
        ),
      ),
      h("input.search", {
        type: "search",
        defaultValue: search,
        maxlength: 500,
        placeholder: "Search topics, schedules and statements",
        "aria-label": "Search",
        oninput,
      }),
      lists.map(({ meetings, total }, index) =>
        section(GROUPS[index], label(GROUPS[index]), meetings.map(row), total),
      ),
      schedules.length > 0 && listing("Schedules", schedules.map(schedule), schedules.length),
      section(
        "decisions",
        loosely ? "Decisions closest in meaning" : "Decisions that mention it",
        mentioned.decisions.map(mention),
        mentioned.total,
      ),
      none && h("div.card", search ? nothingFound(search) : noMeetings()),
    );
  }

  const refresh = await visit.load(fetchAll, draw, POLL_MS);
}

async function findSchedules(search) {
  if (!search) return [];
  const words = search.toLowerCase().split(/\s+/);
  const { schedules } = await get("schedules");
  return schedules.filter(({ name }) => words.every((word) => name.toLowerCase().includes(word)));
}

/** A curation that has not begun may be waiting for another to leave its memory. */
async function askWhoseTurn(meeting) {
  if (meeting.phase || !meeting.memory) return;
  meeting.turn = await get(path`meetings/${meeting.meetingId}/turn`).catch(() => null);
}

function listing(title, rows, total, paging) {
  return h(
    "section.listing",
    { "data-key": title, "aria-label": title },
    h("h2.eyebrow", title, " ", h("span.count", number(total))),
    h("ul.rows.card", rows),
    paging,
  );
}

function row(meeting) {
  const { meetingId, title, memory, jurors, unheard, excerpt } = meeting;
  const decisions = { ...meeting.decisions, hung: (meeting.decisions.hung ?? 0) - unheard };
  const tallies = STATUSES.filter((each) => decisions[each]).map((each) =>
    status(each, `${number(decisions[each])} ${each}`),
  );
  return h(
    "li.row",
    { "data-key": meetingId },
    h(
      "div",
      h("a.title", { href: `#/meetings/${meetingId}` }, title),
      facts(
        standing(meeting),
        memory ? memoryName(memory) : "Discussion",
        when(meeting.startsAt),
        meeting.schedule && `By the schedule ${meeting.schedule}`,
      ),
      excerpt && h("p.excerpt.quoted", clip(excerpt, 200)),
    ),
    h("p.tallies", tallies, unheard > 0 && status("kept", `${number(unheard)} not heard`)),
    h(
      "p.faces",
      { role: "img", "aria-label": `${count(jurors.length, "juror")}: ${jurors.join(", ")}` },
      jurors.slice(0, MOST_FACES).map((name) => medallion(name, jurors)),
    ),
  );
}

function standing(meeting) {
  const { outcome, phase, turn } = meeting;
  if (outcome) return ended(meeting);
  if (meeting.when === "upcoming") return status("upcoming");
  if (!turn?.waiting) return status("live", phase ? phaseName(phase) : "Preparing");
  return status("upcoming", `Waiting for ${clip(turn.ahead?.title ?? "a write", 30)}`);
}

function schedule({ name, explanation, paused }) {
  return h(
    "li.row",
    { "data-key": name },
    h("div", h("a.title", { href: "#/schedules" }, name), facts(explanation)),
    paused && status("paused"),
  );
}

function mention({ id, statement, account, status: standing }) {
  return h(
    "li.row",
    { "data-key": id },
    h(
      "div",
      h("a.title", { href: `#/decisions/${id}` }, clip(statement, 200)),
      h("p.fine", clip(account, 400)),
    ),
    status(standing),
  );
}

function nothingFound(search) {
  return empty("Nothing found", `No meeting, schedule or decision matches “${search}”.`);
}

function noMeetings() {
  const advice = [
    "Start one here, or run ",
    h("code", "mesh curate memory.jsonl"),
    " and watch it appear.",
  ];
  return empty("No jury has met yet", advice);
}
