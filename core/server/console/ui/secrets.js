// Entering a secret. Its value goes to the server, and never comes back.

import { call, get, path } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { when } from "../lib/format.js";
import { action, ask, checkbox, field, input, listOf, textarea } from "./forms.js";
import { avatar, meta, row } from "./parts.js";

/** @import { Roster, Secret, SecretAsk } from "../lib/types.js" */

/** @param {SecretAsk} asked */
export const askRow = (asked) =>
  row(`secret ${asked.bot} ${asked.name}`, {
    lead: avatar(asked.bot),
    title: [`${asked.bot} asks for the secret `, h("code", asked.name)],
    below: meta(asked.why, ["lapses ", when(asked.deadline)]),
    end: action("Enter", () => editSecret(asked.name, asked), { "aria-label": `Enter ${asked.name}` }),
  });

/** @param {string} [name] Of a secret, which may not exist yet. @param {SecretAsk} [asked] Is added to what it allows. */
export async function editSecret(name, asked) {
  /** @type {[Roster, { secrets: Secret[] }]} */
  const [fleet, { secrets }] = await Promise.all([get("/v1/fleet"), get("/v1/secrets")]);
  const known = secrets.find((secret) => secret.name === name);
  const hosts = [...new Set([...(known?.hosts ?? []), ...(asked?.hosts ?? [])])];
  const isGranted = (/** @type {string} */ bot) => bot === asked?.bot || Boolean(known?.bots.includes(bot));
  ask({
    title: name ? `${known ? "Change" : "Enter"} ${name}` : "Add a secret",
    verb: "Save secret",
    body: [
      !name && field("Name", input("name", { required: true, placeholder: "github_token" })),
      // A password field would drop the line breaks of a key, and be offered to a password manager.
      field(
        "Value",
        textarea("value", "", {
          required: !known,
          class: "mono masked",
          rows: 2,
          spellcheck: "false",
          autocomplete: "off",
          autocapitalize: "off",
        }),
        known ? "Leave it empty to keep the value." : "It is stored encrypted, and no model sees it.",
      ),
      field(
        "Hosts",
        input("hosts", { value: hosts.join(", "), placeholder: "api.github.com" }),
        "It is filled in only for these.",
      ),
      h(
        "fieldset",
        h("legend", "Bots that may use it"),
        h(
          "div.actions",
          fleet.bots.map(({ name }) => checkbox("bots", name, { value: name, checked: isGranted(name) })),
        ),
      ),
      checkbox(
        "shell",
        ["A shell may be given it. ", h("span.muted", "A command can then send it anywhere.")],
        { checked: known?.shell || asked?.shell },
      ),
    ],
    async submit(value, form) {
      const saved = name ?? value("name").trim().toLowerCase();
      if (!name && secrets.some((secret) => secret.name === saved))
        throw new Error("there is a secret of that name already: change that one");
      const allowed = {
        hosts: listOf(value("hosts")),
        bots: new FormData(form).getAll("bots"),
        shell: Boolean(value("shell")),
      };
      await call("PUT", path`/v1/secrets/${saved}`, { value: value("value") || undefined, ...allowed });
      return `${saved} is saved.`;
    },
  });
}
