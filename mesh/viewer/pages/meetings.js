// Live, upcoming and past meetings, with one search over them and over what they decided.

import { get } from "../core/api.js";
import { h } from "../core/dom.js";
import { clip, count, label, memoryName, number } from "../core/words.js";
import { facts, medallion, status, when } from "../parts/marks.js";
import { pager } from "../parts/paging.js";
import { empty } from "../parts/states.js";

const GROUPS = ["live", "upcoming", "past"];
const STATUSES = ["applied", "carried", "hung", "vetoed", "flagged", "undone", "stale", "kept"];
const PAGE = 20;
const MOST_FACES = 5;
const POLL_MS = 3_000;
const TYPING_MS = 200;

export async function meetingsPage(visit) {
  let offsets = {};
  let typing = null;
  let mentions = { search: "", decisions: [] };

  async function fetchAll() {
    const search = visit.query.get("search") ?? "";
    const list = (group) =>
      get("meetings", { when: group, search, limit: PAGE, cursor: offsets[group] });
    const lists = await Promise.all(GROUPS.map(list));
    // Searching decisions is the dearer query, so it is asked once for each search.
    if (search !== mentions.search) {
      const worthAsking = /[\p{L}\p{N}]/u.test(search);
      const found = worthAsking ? await get("why", { text: search, limit: 10 }) : { decisions: [] };
      mentions = { search, ...found };
    }
    return { lists, ...mentions };
  }

  function oninput({ target }) {
    visit.note("search", target.value.trim());
    offsets = {};
    clearTimeout(typing);
    typing = setTimeout(refresh, TYPING_MS);
  }

  function section(group, { meetings, total }) {
    const go = (offset) => {
      offsets[group] = offset;
      refresh();
    };
    const paging = pager({
      offset: offsets[group] ?? 0,
      size: PAGE,
      total,
      go,
      name: `${group} meetings`,
    });
    return total > 0 && listing(label(group), meetings.map(row), paging);
  }

  function draw({ lists, search, decisions }) {
    const none = lists.every(({ total }) => !total) && !decisions.length;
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
        placeholder: "Search titles, jurors and statements",
        "aria-label": "Search",
        oninput,
      }),
      GROUPS.map((group, index) => section(group, lists[index])),
      decisions.length > 0 && listing("Decisions that mention it", decisions.map(mention)),
      none && h("div.card", search ? nothingFound(search) : noMeetings()),
    );
  }

  const refresh = await visit.load(fetchAll, draw, POLL_MS);
}

function listing(title, rows, paging) {
  return h(
    "section.listing",
    { "data-key": title, "aria-label": title },
    h("h2.eyebrow", title),
    h("ul.rows.card", rows),
    paging,
  );
}

function row(meeting) {
  const { meetingId, title, memory, jurors, decisions, outcome, phase } = meeting;
  const standing =
    meeting.when === "live"
      ? status("live", phase ? label(phase) : "Preparing")
      : status(outcome ?? "upcoming");
  const tallies = STATUSES.filter((each) => decisions[each]).map((each) =>
    status(each, `${number(decisions[each])} ${each}`),
  );
  return h(
    "li.row",
    { "data-key": meetingId },
    h(
      "div",
      h("a.title", { href: `#/meetings/${meetingId}` }, title),
      facts(standing, memory ? memoryName(memory) : "Discussion", when(meeting.startsAt)),
    ),
    h("p.tallies", tallies),
    h(
      "p.faces",
      { role: "img", "aria-label": `${count(jurors.length, "juror")}: ${jurors.join(", ")}` },
      jurors.slice(0, MOST_FACES).map((name) => medallion(name, jurors)),
    ),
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
  return empty("Nothing found", `No meeting or decision matches “${search}”.`);
}

function noMeetings() {
  const advice = [
    "Start one here, or run ",
    h("code", "mesh curate memory.jsonl"),
    " and watch it appear.",
  ];
  return empty("No jury has met yet", advice);
}
