// Applies and undoes decisions, and says what came of it.

import { ApiError, path, post } from "../core/api.js";
import { count } from "../core/words.js";
import { agree } from "./actions.js";

/** `target` is the id of a decision, or of a meeting whose decisions `ids` are to be written. */
export async function apply(visit, target, ids = [target]) {
  const [done, left] = await write(visit, target, "apply", ids, "applied");
  if (!done) throw new ApiError(409, `Nothing was written. ${left[0]?.note ?? ""}`);
  const skipped = left.length ? ` ${left.length} could not be, and each says why.` : "";
  return `${count(done, "change")} written.${skipped}`;
}

/** Asks first, and resolves to nothing if the reader goes back. */
export async function undo(visit, target, ids = [target]) {
  const binds = `No later jury will redo ${ids.length > 1 ? "them" : "it"}.`;
  const question = `Undo ${count(ids.length, "change")}?`;
  if (!(await agree(question, `The memory gets back what it had. ${binds}`, "Undo"))) return null;
  const [done] = await write(visit, target, "undo", ids, "undone");
  if (!done) throw new ApiError(409, "Nothing was undone.");
  return `${count(done, "change")} undone. ${binds}`;
}

/** How many of `ids` came to the `wanted` status, and those that did not. */
async function write(visit, target, verb, ids, wanted) {
  const { decisions } = await post(path`decisions/${target}/${verb}`);
  visit.recount();
  const asked = new Set(ids);
  const ours = decisions.filter(({ id }) => asked.has(id));
  const left = ours.filter(({ status }) => status !== wanted);
  return [ours.length - left.length, left];
}
