import { call, get } from "../../lib/api.js";
import { h } from "../../lib/dom.js";
import { ask, field, filled, input } from "../../ui/forms.js";

/** @import { Keys, Settings } from "../../lib/types.js" */

export const FILE_WINS =
  "This is kept in the store. A later edit of the same entry in fleet.yaml takes over again.";

/** @param {Settings} settings @param {string} entry @param {Keys | null} keys @param {boolean} [isNew] */
export const saveSetting = ({ entries }, entry, keys, isNew) =>
  call("PATCH", "/v1/settings", { entry, seen: isNew ? null : (entries[entry] ?? null), keys });

/** @param {string} label @param {string} name @param {Keys | undefined} caps @param {string} unset What holds if it is empty. */
export const capField = (label, name, caps, unset) =>
  field(
    `${label}, in dollars`,
    input(name, { inputmode: "decimal", value: caps?.[name], placeholder: unset }),
  );

/** `caps` with another daily one, or nothing if none is left. @param {Keys | undefined} caps @param {string} perDay */
export function withDailyCap(caps, perDay) {
  const changed = filled({
    ...caps,
    per_day: perDay === String(caps?.["per_day"]) ? caps?.["per_day"] : perDay,
  });
  return Object.keys(changed).length ? changed : undefined;
}

export async function changeBudget() {
  /** @type {Settings} */
  const settings = await get("/v1/settings");
  const caps = settings.entries["budget"];
  ask({
    title: "The fleet's budget",
    verb: "Save",
    body: [
      h(
        "div.pair",
        capField("A day", "per_day", caps, "5"),
        capField("A month", "per_month", caps, "no cap"),
      ),
      capField("One request", "per_trigger", caps, "0.50"),
      h("p.muted", "Work that waits for money goes on at once. ", FILE_WINS),
    ],
    async submit(value) {
      const keys = Object.fromEntries(
        ["per_day", "per_month", "per_trigger"].map((name) => [name, value(name)]),
      );
      await saveSetting(settings, "budget", filled(keys));
      return "The budget is changed.";
    },
  });
}
