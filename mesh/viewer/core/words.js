// How numbers, times and the record's terms are put to a reader.

const VERDICTS = new Map([
  ["a_covers_b", "A covers B"],
  ["b_covers_a", "B covers A"],
  ["a_supersedes_b", "A supersedes B"],
  ["b_supersedes_a", "B supersedes A"],
]);

// The other verdicts and the phases that Jury Mesh itself names. Any more were worded by a person.
const OWN_TERMS = new Set(
  `yes no pass fail duplicate contradiction distinct same synonyms noise keep rewrite doubt
  link unlink gather repoint create remove leave
  GATHERING INTRODUCTION PRESENTATION DELIBERATION DISCUSSION CONSENSUS
  NARRATIVE MODEL CONTRACTS MANIFEST SOLUTION`.split(/\s+/),
);

const UNITS = [
  ["year", 31_536_000],
  ["month", 2_592_000],
  ["day", 86_400],
  ["hour", 3_600],
  ["minute", 60],
];

const relative = new Intl.RelativeTimeFormat("en", { numeric: "auto" });
const dateAndTime = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });
const dateOnly = new Intl.DateTimeFormat(undefined, { day: "numeric", month: "short" });
const timeOnly = new Intl.DateTimeFormat(undefined, { timeStyle: "medium", hourCycle: "h23" });
const numbers = new Intl.NumberFormat("en");

/** "no_quorum" and "NO_QUORUM" read "No quorum". It is for our own terms, not for a person's. */
export function label(term) {
  if (!/^([a-z_]+|[A-Z_]+)$/.test(term)) return term;
  return term[0].toUpperCase() + term.slice(1).toLowerCase().replaceAll("_", " ");
}

export const phaseName = (name) => (OWN_TERMS.has(name) ? label(name) : name);

/** The options that a person gave a motion stay as typed, even where one is a word of ours. */
export function verdictName(verdict, { kind, options } = {}) {
  if (kind === "general" && String(options) !== "yes,no") return verdict;
  return VERDICTS.get(verdict) ?? (OWN_TERMS.has(verdict) ? label(verdict) : verdict);
}

export const number = (value) => numbers.format(value);
export const percent = (share) => `${Math.round(share * 100)}%`;
export const moment = (at) => dateAndTime.format(new Date(at));
export const day = (at) => dateOnly.format(new Date(at));
export const timeOfDay = (at) => timeOnly.format(new Date(at));

export function count(value, one, many = `${one}s`) {
  return `${number(value)} ${value === 1 ? one : many}`;
}

export function dollars(usd) {
  if (usd > 0 && usd < 0.0001) return "<$0.0001";
  return `$${usd.toFixed(usd > 0 && usd < 0.1 ? 4 : 2)}`;
}

export function duration(seconds) {
  if (seconds < 1) return `${Math.round(seconds * 1000)} ms`;
  if (seconds < 90) return `${seconds.toFixed(seconds < 10 ? 1 : 0)} s`;
  if (seconds < 5_400) return `${Math.round(seconds / 60)} min`;
  return `${(seconds / 3_600).toFixed(1)} h`;
}

export function countdown(milliseconds) {
  const seconds = Math.max(0, Math.ceil(milliseconds / 1000));
  const pad = (value) => String(value).padStart(2, "0");
  const [hours, minutes] = [Math.floor(seconds / 3_600), Math.floor(seconds / 60) % 60];
  return `${hours ? `${hours}:${pad(minutes)}` : minutes}:${pad(seconds % 60)}`;
}

/** "3 hours ago", or "in 2 days". */
export function fromNow(at) {
  const seconds = (new Date(at) - Date.now()) / 1000;
  const [unit, size] = UNITS.find(([, size]) => Math.abs(seconds) >= size) ?? [];
  if (unit) return relative.format(Math.round(seconds / size), unit);
  return seconds > 5 ? "in under a minute" : "just now";
}

export function clip(text, length) {
  const letters = [...text.slice(0, length * 2 + 2)];
  return letters.length > length ? `${letters.slice(0, length - 1).join("")}…` : text;
}

/** A memory goes by its name or URI, or by its file's name without the folders. */
export function memoryName(memory) {
  return memory.includes("://") ? memory : memory.split(/[\\/]/).at(-1);
}
