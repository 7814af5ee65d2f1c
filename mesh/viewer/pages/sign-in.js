// Asks for a token, and keeps it once the server has accepted it.

import { get } from "../core/api.js";
import { h } from "../core/dom.js";
import { remember } from "../core/storage.js";
import { field, form, input, mistake } from "../parts/forms.js";

const UNKNOWN = "This server does not know that token. It may be mistyped, or revoked.";

export function signInForm(signedIn) {
  async function submit(data) {
    // Copying from a terminal or a message often brings spaces and invisible marks along.
    const token = data.get("token").replace(/[\s\p{Cf}]/gu, "");
    if (!/^[!-~]+$/.test(token)) throw mistake("token", "That does not look like a token.");
    await get("me", {}, token).catch((error) => {
      throw error.status === 401 ? mistake("token", UNKNOWN) : error;
    });
    remember("token", token);
    signedIn();
  }
  const hint = ["Make one with ", h("code", "mesh token create NAME --role admin"), "."];
  return h(
    "section.sign-in.card.padded",
    form(
      submit,
      h("h1", "Sign in"),
      h("p.muted", "This server asks for a token. It stays in this browser until you sign out."),
      field(
        "Token",
        input("token", { type: "password", required: true, autocomplete: "current-password" }),
        hint,
      ),
      h("button.button.primary", "Sign in"),
    ),
  );
}
