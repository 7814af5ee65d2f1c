// Finds the page for the address, and shows it to whoever is signed in.

import { get } from "./core/api.js";
import { render } from "./core/dom.js";
import { watch } from "./core/storage.js";
import { Visit } from "./core/visit.js";
import { Masthead } from "./masthead.js";
import { meetingPage } from "./meeting/page.js";
import { decisionPage } from "./pages/decision.js";
import { healthPage } from "./pages/health.js";
import { jurorsPage } from "./pages/jurors.js";
import { meetingsPage } from "./pages/meetings.js";
import { memoryPage } from "./pages/memory.js";
import { reviewPage } from "./pages/review.js";
import { schedulesPage } from "./pages/schedules.js";
import { signInForm } from "./pages/sign-in.js";
import { schedulePage, startPage } from "./pages/start.js";
import { closeDialogs } from "./parts/actions.js";
import { failure, loading } from "./parts/states.js";

const ROUTES = [
  { at: /^\/?$/, open: meetingsPage, section: "Meetings", narrow: true },
  { at: /^\/start$/, open: startPage, section: "Meetings", narrow: true },
  { at: /^\/meetings\/([\w-]+)$/, open: meetingPage, section: "Meetings" },
  { at: /^\/decisions\/([\w-]+)$/, open: decisionPage, section: "Meetings", narrow: true },
  { at: /^\/memory$/, open: memoryPage, section: "Memory" },
  { at: /^\/review$/, open: reviewPage, section: "Review" },
  { at: /^\/jurors$/, open: jurorsPage, section: "Jurors" },
  { at: /^\/health$/, open: healthPage, section: "Health" },
  { at: /^\/schedules$/, open: schedulesPage, section: "Schedules", narrow: true },
  { at: /^\/schedules\/new$/, open: schedulePage, section: "Schedules", narrow: true },
];

const NO_SUCH_PAGE = { status: 404, message: "The viewer has no page at this address." };

const page = document.getElementById("page");
const masthead = new Masthead(document.getElementById("masthead"), page, restart);
let visit = null;
let me = null;

const shell = {
  connected: (connected) => masthead.update({ connected }),
  recount: () => masthead.recount(),
  fail(error) {
    visit?.end();
    page.replaceChildren();
    if (error.status === 401) return askForToken();
    if (error.status === undefined) reportError(error);
    render(page, failure(error, navigate));
  },
};

function askForToken() {
  me = null;
  closeDialogs();
  document.getElementById("notices").replaceChildren();
  document.title = "Sign in · Jury Mesh";
  masthead.update({ me, connected: true });
  render(page, signInForm(restart));
  page.querySelector("input").focus();
}

function restart() {
  me = null;
  masthead.update({ me });
  return navigate();
}

async function navigate() {
  const [address, query] = location.hash.slice(1).split("?");
  const route = ROUTES.find(({ at }) => at.test(address));
  const id = route?.at.exec(address)[1];
  visit?.end();
  const current = new Visit({ page, shell, me, id, query: new URLSearchParams(query) });
  visit = current;
  page.replaceChildren(loading());
  page.classList.toggle("narrow", Boolean(route?.narrow));
  masthead.update({ section: route?.section, connected: true });
  try {
    current.me = me ?? (await get("me"));
    if (current.over) return;
    me = current.me;
    masthead.update({ me });
    masthead.recount();
    if (route) await route.open(current);
    else shell.fail(NO_SUCH_PAGE);
  } catch (error) {
    if (!current.over) shell.fail(error);
  }
}

addEventListener("hashchange", () => {
  navigate();
  scrollTo(0, 0);
  page.focus({ preventScroll: true });
});
watch("token", restart);
navigate();
