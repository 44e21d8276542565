// A room is kept in the fleet's settings, or else in the definition of the bot that has keys of it.

import { call, get, path } from "../../lib/api.js";
import { h } from "../../lib/dom.js";
import { ask, checkbox, checkedIn, choices, field, filled, input, listOf, select } from "../../ui/forms.js";
import { FILE_WINS, capField, saveSetting, withDailyCap } from "./budget.js";

/** @import { BotDetail, Keys, Roster, Settings } from "../../lib/types.js" */

/** @param {Settings} settings @param {Roster} fleet @param {string} [name] Without it, a new one. */
export async function editRoom(settings, fleet, name) {
  const { was, note, save } = await keeper(settings, name);
  const members = fleet.rooms.find((room) => room.name === name)?.bots ?? [];
  const names = [...new Set([...members, ...fleet.bots.map((bot) => bot.name)])];
  ask({
    title: name ? `Edit ${name}` : "Add a room",
    verb: "Save",
    wide: true,
    body: [
      !name && field("Name", input("name", { required: true, placeholder: "launch" })),
      choices(
        "Its bots, from 2 to 6",
        "bots",
        names.map((bot) => [bot, bot]),
        members,
      ),
      h(
        "div.pair",
        field(
          "Lead",
          select("lead", [["", "The usual one"], ...names], was["lead"]),
          "It answers when nobody holds the baton.",
        ),
        capField("Its own cap for a day", "per_day", was["budget"], "none"),
      ),
      field(
        "Channels",
        input("channels", {
          value: [was["channels"] ?? []].flat().join(", "),
          placeholder: "slack:C012AB3CD",
        }),
        "In a channel, !status gives its name.",
      ),
      checkbox("listen", "Also answer a post that names no bot", {
        value: "all",
        checked: was["listen"] === "all",
      }),
      h("p.muted", note),
    ],
    async submit(value, form) {
      const [channels, budget] = [listOf(value("channels")), withDailyCap(was["budget"], value("per_day"))];
      const typed = { bots: checkedIn(form, "bots"), lead: value("lead"), listen: value("listen"), budget };
      await save(
        name ?? value("name").trim(),
        filled({ ...was, ...typed, channels: channels.length ? channels : null }),
      );
      return "Saved.";
    },
  });
}

/** @param {Settings} settings @param {string} name */
export async function removeRoom(settings, name) {
  const { note, save } = await keeper(settings, name);
  const isTwice = name in settings.rooms_of_bots && `rooms.${name}` in settings.entries;
  ask({
    title: `Remove ${name}?`,
    verb: "Remove",
    danger: true,
    body: [
      h("p", "Its bots stay. Its threads cannot be opened until a room has this name again."),
      h("p.muted", note),
    ],
    async submit() {
      await save(name, null);
      if (isTwice) await saveSetting(settings, `rooms.${name}`, null);
      return `${name} is removed.`;
    },
  });
}

/**
 * @param {Settings} settings
 * @param {string | undefined} name
 * @returns {Promise<{ was: Keys, note: string, save: (name: string, keys: Keys | null) => Promise<unknown> }>}
 */
async function keeper(settings, name) {
  const [bot, inFleet] = [name && settings.rooms_of_bots[name], settings.entries[`rooms.${name}`] ?? {}];
  if (!bot)
    return {
      was: inFleet,
      note: FILE_WINS,
      save: (room, keys) => saveSetting(settings, `rooms.${room}`, keys, !name),
    };
  /** @type {BotDetail} */
  const { definition, version } = await get(path`/v1/bots/${bot}`);
  return {
    was: { ...inFleet, ...definition["rooms"][name ?? ""] },
    note: `This room is part of ${bot}'s definition, so the change shows in its history, and can be undone there.`,
    save(room, keys) {
      const rooms = filled({ ...definition["rooms"], [room]: keys });
      return call("PATCH", path`/v1/bots/${bot}`, {
        version,
        set: { rooms: Object.keys(rooms).length ? rooms : null },
      });
    },
  };
}
