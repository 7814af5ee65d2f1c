// Follows one meeting's events in order, each once, across dropped connections and restarts.

import { get, path } from "./api.js";
import { recall } from "./storage.js";

const PAGE = 1_000;
const FIRST_PAUSE_MS = 250;
const LONGEST_PAUSE_MS = 4_000;

/**
 * Appends to `events` until the visit ends, and calls `changed` once it is level and at each event
 * after that. It catches up over REST because a browser never says why a socket was refused.
 */
export async function follow(visit, meetingId, events, changed) {
  let pause = FIRST_PAUSE_MS;
  while (!visit.over) {
    try {
      await catchUp(visit, meetingId, events);
      changed();
      await listen(visit, meetingId, events, changed, () => {
        pause = FIRST_PAUSE_MS;
        visit.connected(true);
      });
    } catch (error) {
      if (!error.passing) throw error;
    }
    visit.connected(false);
    await visit.pause(pause);
    pause = Math.min(pause * 2, LONGEST_PAUSE_MS);
  }
}

async function catchUp(visit, meetingId, events) {
  for (let more = true; more && !visit.over;) {
    const page = await get(path`meetings/${meetingId}/events`, {
      after: events.length,
      limit: PAGE,
    });
    events.push(...page.events);
    more = page.more;
  }
}

/** Resolves when the socket closes. */
function listen(visit, meetingId, events, changed, opened) {
  if (visit.over) return null;
  const address = new URL(path`ws/meetings/${meetingId}?after=${events.length}`, location.href);
  address.protocol = address.protocol.replace("http", "ws");
  const token = recall("token");
  const socket = new WebSocket(address, token ? ["mesh", `bearer.${token}`] : ["mesh"]);
  // Closing a socket that is still connecting is logged as an error, so that one is let open.
  const leave = () => socket.readyState === WebSocket.OPEN && socket.close();
  visit.signal.addEventListener("abort", leave);
  socket.onopen = () => (visit.over ? leave() : opened());
  socket.onmessage = (message) => {
    const event = JSON.parse(message.data);
    if (event.seq > events.length + 1) socket.close();
    if (event.seq !== events.length + 1) return;
    events.push(event);
    changed();
  };
  return new Promise((resolve) => {
    socket.onclose = () => resolve(visit.signal.removeEventListener("abort", leave));
  });
}
