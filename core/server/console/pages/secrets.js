import { call, get, path } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { when } from "../lib/format.js";
import { page } from "../lib/page.js";
import { action, ask, button } from "../ui/forms.js";
import { icon } from "../ui/icons.js";
import { badge, empty, header, meta, row, rows, section } from "../ui/parts.js";
import { askRow, editSecret } from "../ui/secrets.js";

/** @import { Secret, SecretAsk } from "../lib/types.js" */

export const secretsPage = () =>
  page({
    title: "Secrets",
    watch: ["secrets"],
    /** @returns {Promise<{ secrets: Secret[], asks: SecretAsk[] }>} */
    load: () => get("/v1/secrets"),
    draw: ({ secrets, asks }) => [
      header(
        "Secrets",
        "Bots use them by name. Code fills in the value, which is never shown again.",
        action([icon("plus"), "Add secret"], () => editSecret(), { class: "primary" }),
      ),
      asks.length > 0 && section("Asked for", rows(asks.map(askRow))),
      secrets.length
        ? section("Stored", rows(secrets.map(secretRow)))
        : empty(
            "secrets",
            "No secrets yet",
            "Add a password or a key here, and never in a chat. A bot that needs one can also ask for it.",
          ),
    ],
  });

/** @param {Secret} secret */
function secretRow({ name, bots, hosts, shell, servers, set_by, set_at, used_at }) {
  const users = [...bots, ...servers.map((server) => `the MCP server ${server}`)];
  const remove = () =>
    ask({
      title: `Delete ${name}?`,
      verb: "Delete",
      danger: true,
      body: h("p", "Whatever uses it will fail until it is entered again. This cannot be undone."),
      submit: () => call("DELETE", path`/v1/secrets/${name}`).then(() => `${name} is deleted.`),
    });
  return row(name, {
    title: [h("span.mono", name), " ", shell && badge("warn", "shell")],
    below: meta(
      `for ${users.join(", ") || "nobody"}`,
      hosts.length > 0 && `on ${hosts.join(", ")}`,
      [`set by ${set_by} `, when(set_at)],
      used_at ? ["used ", when(used_at)] : "never used",
    ),
    end: [
      action("Change", () => editSecret(name), { "aria-label": `Change ${name}` }),
      button("Delete", remove, { class: "danger", "aria-label": `Delete ${name}` }),
    ],
  });
}
