// What a change does to a memory: in a sentence, and as the lines before and after it.

import { clip, count } from "../core/words.js";

const quote = (text) => `“${clip(text, 70)}”`;
const arrow = ({ source, type, target }) => `${source} → ${type} → ${target}`;

const OPERATIONS = {
  retire: ({ retired, survivor }) => ({
    sentence:
      retired.length > 1 || retired[0].text === survivor?.text
        ? `Retires ${count(retired.length, "copy", "copies")}`
        : `Retires ${quote(retired[0].text)}`,
    before: [survivor, ...retired].filter(Boolean).map((each) => each.text),
    after: survivor ? [survivor.text] : [],
  }),
  merge_entities: ({ retired, survivor }) => ({
    sentence: `Merges ${quote(retired.name)} into ${quote(survivor.name)}`,
    before: [survivor.name, retired.name],
    after: [survivor.name],
  }),
  rename_term: (change) => ({
    sentence: `Renames ${quote(change.old)} to ${quote(change.new)}`,
    before: [change.old],
    after: [change.new],
  }),
  link: ({ source, target }) => ({
    sentence: `Links ${quote(source.name)} to ${quote(target.name)}`,
    after: [`${source.name} → ${target.name}`],
  }),
  gather: ({ topic, members }) => ({
    sentence: `Gathers ${count(members.length, "memory", "memories")} under ${quote(topic)}`,
    after: members.map((member) => `${member.name} → ${topic}`),
  }),
  repoint: (change) => ({
    sentence: `Mends the relation: ${arrow(change.new)}`,
    before: [arrow(change.old)],
    after: [arrow(change.new)],
  }),
  add: ({ statement }) => ({ sentence: `Adds ${quote(statement.text)}`, after: [statement.text] }),
};

export function effectOf(change) {
  const effect = OPERATIONS[change.op]?.(change);
  return { sentence: "Changes the memory", before: [], after: [], ...effect };
}
