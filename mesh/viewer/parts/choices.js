// What a form or a picker can offer.

import { get } from "../core/api.js";

/** Its `memories` are the configured ones, and then for an admin those curated here by path. */
export async function getChoices() {
  const choices = await get("choices");
  return { ...choices, memories: [...choices.memories, ...choices.curated] };
}
