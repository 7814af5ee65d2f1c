// A discussion's agenda as it is typed: a topic on each line, with any options after bars.

import { h } from "../core/dom.js";
import { clip } from "../core/words.js";
import { field, mistake, typed } from "../parts/forms.js";

// The server's limits, which are checked here too so that a complaint can name its line.
const MOST_TOPICS = 50;
const MOST_OPTIONS = 20;
const LONGEST = 300;

export function agendaField() {
  const example = "How long should we keep logs?\nWhich queue do we adopt? | Redis | Kafka";
  return field(
    "Agenda",
    h("textarea", { name: "agenda", rows: 4, required: true, placeholder: example }),
    "One topic a line. Add options after | to put them to the vote; otherwise a juror drafts a resolution.",
  );
}

export function agendaFrom(data) {
  typed(data, "agenda", "Give the agenda at least one topic.");
  const agenda = [];
  for (const [index, line] of data.get("agenda").split("\n").entries()) {
    if (!line.trim()) continue;
    const [topic, ...rest] = line.split("|").map((part) => part.trim());
    const options = rest.filter(Boolean);
    const fault = faultIn(topic, options, agenda);
    if (fault) throw mistake("agenda", `Line ${index + 1} ${fault}`);
    agenda.push({ topic, options: options.length ? options : undefined });
  }
  return agenda;
}

function faultIn(topic, options, earlier) {
  const twice = options.find((option, index) => options.indexOf(option) < index);
  if (!topic) return "needs a topic before its first bar.";
  if (earlier.some((item) => item.topic === topic)) return "repeats an earlier topic.";
  if (earlier.length === MOST_TOPICS) return `is past the limit of ${MOST_TOPICS} topics.`;
  if (options.length === 1) return "has one option. Give two or more to vote on, or none.";
  if (options.length > MOST_OPTIONS) return `has more than ${MOST_OPTIONS} options.`;
  if (twice) return `has the option “${clip(twice, 40)}” twice.`;
  const long = [topic, ...options].some((text) => [...text].length > LONGEST);
  return long && `has a topic or an option of more than ${LONGEST} characters.`;
}
