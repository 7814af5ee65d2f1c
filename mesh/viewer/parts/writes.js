// Applies and undoes decisions, and says what came of it.

import { ApiError, path, post } from "../core/api.js";
import { count } from "../core/words.js";

/** `verb` is "Apply" or "Undo", and `target` the id of a decision or of a whole meeting. */
export async function write(visit, verb, target) {
  const { decisions } = await post(path`decisions/${target}/${verb.toLowerCase()}`);
  visit.recount();
  const wanted = verb === "Apply" ? "applied" : "undone";
  const having = (status) => decisions.filter((decision) => decision.status === status);
  const [done, stale] = [having(wanted), having("stale")];
  if (!done.length) throw new ApiError(409, `Nothing was ${wanted}. ${stale[0]?.note ?? ""}`);
  const skipped = verb === "Apply" && stale.length ? ` ${stale.length} stale, and left alone.` : "";
  return `${count(done.length, "change")} ${wanted}.${skipped}`;
}
