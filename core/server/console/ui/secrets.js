// Entering a secret. Its value goes to the server, and never comes back.

import { call, get, path, post } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { when } from "../lib/format.js";
import { action, ask, checkbox, field, input, listOf, textarea } from "./forms.js";
import { avatar, meta, notice, row } from "./parts.js";

/** @import { Roster, Secret, SecretAsk } from "../lib/types.js" */

/** @param {SecretAsk} asked */
export const askRow = (asked) =>
  row(`secret ${asked.bot} ${asked.name}`, {
    lead: avatar(asked.bot),
    title: [`${asked.bot} asks for the secret `, h("code", asked.name)],
    below: meta(asked.why, ["lapses ", when(asked.deadline)]),
    end: [
      action("Decline", () => decline(asked), { "aria-label": `Decline ${asked.name}` }),
      action("Enter", () => editSecret(asked.name, asked), { "aria-label": `Enter ${asked.name}` }),
    ],
  });

/** @param {SecretAsk} asked */
const decline = ({ name, bot }) => post(path`/v1/secrets/${name}/decline`, { bot }).then(() => "Declined.");

/** What a bot wants beyond what a secret allows already. @param {Secret} known @param {SecretAsk} asked */
const beyond = (known, { bot, hosts, shell }) =>
  [
    !known.bots.includes(bot) && `${bot} may use it.`,
    ...hosts.filter((host) => !known.hosts.includes(host)).map((host) => `It may be sent to ${host}.`),
    shell && !known.shell && "A shell may be given it, and can then send it anywhere.",
  ].filter(Boolean);

/** @param {Secret} known @param {SecretAsk} asked */
function grantMore(known, asked) {
  const [{ name, bot, hosts, shell }, more] = [asked, beyond(known, asked)];
  ask({
    title: `${bot} asks for more of ${name}`,
    verb: "Grant this",
    body: [
      h(
        "p",
        `It is now for ${known.bots.join(", ") || "nobody"}, on ${known.hosts.join(", ") || "no host"}.`,
      ),
      notice("warn", [h("p", "This would be new:"), more.map((line) => h("p.strong", line))]),
    ],
    submit: () =>
      save(name, known, {
        bots: [...known.bots, bot],
        hosts: [...known.hosts, ...hosts],
        shell: known.shell || shell,
      }),
  });
}

/** Refused if its grants are no longer those of `known`. @param {string} name @param {Secret | undefined} known @param {object} change */
async function save(name, known, change) {
  const { bots = [], hosts = [], shell = false } = known ?? {};
  await call("PUT", path`/v1/secrets/${name}`, { ...change, seen: { bots, hosts, shell } });
  return `${name} is saved.`;
}

/** @param {string} [name] Of a secret, which may not exist yet. @param {SecretAsk} [asked] */
export async function editSecret(name, asked) {
  /** @type {[Roster, { secrets: Secret[] }]} */
  const [fleet, { secrets }] = await Promise.all([get("/v1/fleet"), get("/v1/secrets")]);
  const known = secrets.find((secret) => secret.name === name);
  if (known && asked && beyond(known, asked).length > 0) return grantMore(known, asked);
  const { hosts = [], shell = false } = known ?? asked ?? {};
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
        { checked: shell },
      ),
    ],
    async submit(value, form) {
      const saved = name ?? value("name").trim().toLowerCase();
      if (!name && secrets.some((secret) => secret.name === saved))
        throw new Error("there is a secret of that name already: change that one");
      return save(saved, known, {
        value: value("value") || undefined,
        hosts: listOf(value("hosts")),
        bots: new FormData(form).getAll("bots"),
        shell: Boolean(value("shell")),
      });
    },
  });
}
