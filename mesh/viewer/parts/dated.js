// When a statement was recorded, or first seen.

import { h } from "../core/dom.js";
import { moment } from "../core/words.js";

const dates = (timeZone) => new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeZone });
const [localDates, utcDates] = [dates(), dates("UTC")];

/** A date that the memory gives with no time is held as midnight UTC, and is that day anywhere. */
export function dated(what, at, { withTime = false } = {}) {
  const bare = Date.parse(at) % 86_400_000 === 0;
  const day = (bare ? utcDates : localDates).format(new Date(at));
  return h(
    "time",
    { datetime: at, title: bare ? null : moment(at) },
    `${what} ${withTime && !bare ? moment(at) : day}`,
  );
}
