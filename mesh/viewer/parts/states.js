// What a page shows when it has nothing else to: empty, loading, failed, and passing notices.

import { h } from "../core/dom.js";

const NOTICE_MS = 6_000;
const MOST_PASSING = 3;

export function empty(title, advice, ...actions) {
  return h("div.empty", h("h2", title), h("p", advice), h("div.actions", actions));
}

export function loading(text = "Loading…") {
  return h("p.loading", { role: "status" }, text);
}

export function failure(error, retry) {
  const titles = { 0: "The server cannot be reached", 403: "Not allowed", 404: "Not found" };
  return h(
    "div.empty",
    { role: "alert" },
    h("h1", titles[error.status] ?? "Something went wrong"),
    h("p", error.message),
    h(
      "div.actions",
      error.status !== 404 && h("button.button.primary", { onclick: retry }, "Try again"),
      h("a.button", { href: "#/" }, "All meetings"),
    ),
  );
}

export function callout(tone, title, ...text) {
  return h("div.callout", { "data-tone": tone }, h("strong", title), h("span", text));
}

/**
 * A refusal stays until it is dismissed, since it says what to do next. A notice takes the place
 * of the last one `about` the same thing.
 */
export function notify(text, tone = "good", about = "") {
  const dismiss = () => notice.remove();
  const notice = h(
    "div.notice",
    { "data-tone": tone, "data-about": about },
    h("span", text),
    h("button.plain", { onclick: dismiss, "aria-label": "Dismiss" }, "×"),
  );
  const notices = document.getElementById("notices");
  [...notices.children].find(({ dataset }) => dataset.about === about)?.remove();
  notices.append(notice);
  const passing = [...notices.children].filter(({ dataset }) => dataset.tone !== "stop");
  if (passing.length > MOST_PASSING) passing[0].remove();
  if (tone !== "stop") setTimeout(dismiss, NOTICE_MS);
}
