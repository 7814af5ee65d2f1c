// Calls the REST API as the signed-in caller, and keeps the server's time.

import { recall } from "./storage.js";

// The Date header counts whole seconds, so a smaller difference says nothing of the clocks.
const LEAST_SKEW_MS = 3_000;
let skew = 0;

/** `status` is 0 when no answer came. `rule` is the server's name for a refusal. */
export class ApiError extends Error {
  constructor(status, message, rule = null) {
    super(message);
    this.status = status;
    this.rule = rule;
  }

  /** Whether waiting may mend it. A proxy answers 502 to 504 while the server restarts. */
  get passing() {
    return [0, 429, 502, 503, 504].includes(this.status);
  }
}

export const serverNow = () => Date.now() + skew;

/** A tag for addresses, which escapes what is put into them: path`meetings/${id}`. */
export function path(fixed, ...values) {
  return String.raw({ raw: fixed }, ...values.map(encodeURIComponent));
}

export function get(route, query = {}, token = recall("token")) {
  const given = Object.entries(query).filter(([, value]) => (value ?? "") !== "");
  return call("GET", given.length ? `${route}?${new URLSearchParams(given)}` : route, token);
}

/** Posting again with the same `key` does nothing twice, so a lost reply is safe to retry. */
export const post = (route, body = {}, key) => call("POST", route, recall("token"), body, key);
export const remove = (route) => call("DELETE", route, recall("token"));

// `crypto.randomUUID` is missing from a page that is served over plain HTTP.
export const newKey = () => crypto.getRandomValues(new Uint32Array(4)).join("-");

async function call(method, route, token, body, key) {
  const headers = {
    ...(token && { Authorization: `Bearer ${token}` }),
    ...(body && { "Content-Type": "application/json" }),
    ...(key && { "Idempotency-Key": key }),
  };
  let response, text;
  try {
    response = await fetch(`api/v1/${route}`, { method, headers, body: JSON.stringify(body) });
    text = await response.text();
  } catch {
    throw new ApiError(0, "There was no answer. Check that mesh serve is running.");
  }
  const ahead = Date.parse(response.headers.get("Date")) - Date.now();
  skew = Math.abs(ahead) > LEAST_SKEW_MS ? ahead : 0;
  if (!response.ok) throw refusal(response, text);
  return JSON.parse(text);
}

function refusal({ status, statusText }, text) {
  try {
    const { error, rule } = JSON.parse(text);
    return new ApiError(status, error.replace(/\.? \(rule: [\w-]+\)$/, "."), rule);
  } catch {
    return new ApiError(status, `The server answered ${status} ${statusText}.`);
  }
}
