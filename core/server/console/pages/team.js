// The fleet's people and rooms.

import { get } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { page } from "../lib/page.js";
import { action, button } from "../ui/forms.js";
import { icon } from "../ui/icons.js";
import { avatar, empty, header, meta, row, rows, section } from "../ui/parts.js";
import { ACCOUNTS, editPerson, removePerson } from "./team/person.js";
import { editRoom, removeRoom } from "./team/room.js";

/** @import { Member, Roster, Settings } from "../lib/types.js" */

export const teamPage = () =>
  page({
    title: "Team",
    watch: ["bots"],
    /** @returns {Promise<[Settings, Roster]>} */
    load: () => Promise.all([get("/v1/settings"), get("/v1/fleet")]),
    draw([settings, fleet]) {
      const people = Object.keys(settings.entries).flatMap(
        (entry) => /^people\.(.*)/s.exec(entry)?.[1] ?? [],
      );
      return [
        header("Team", "Who may do what, and which bots work together."),
        h(
          "div.stack",
          section(
            "People",
            people.length
              ? rows(people.map((name) => personRow(settings, name)))
              : empty(
                  "team",
                  "Nobody is listed",
                  "List yourself first, so that the bots know you on every platform.",
                ),
            button([icon("plus"), "Add a person"], () => editPerson(settings)),
          ),
          section(
            "Rooms",
            fleet.rooms.length
              ? rows(fleet.rooms.map((room) => roomRow(settings, fleet, room)))
              : empty("chat", "No rooms yet", "In a room, one bot holds the baton and hands it to another."),
            action([icon("plus"), "Add a room"], () => editRoom(settings, fleet)),
          ),
        ),
      ];
    },
  });

/** @param {Settings} settings @param {string} name */
function personRow(settings, name) {
  const keys = settings.entries[`people.${name}`] ?? {};
  return row(name, {
    lead: avatar(name),
    title: name,
    below: meta(
      keys["role"] ?? "member",
      ...ACCOUNTS.map(([key]) => keys[key] && key),
      changed(settings, `people.${name}`),
    ),
    end: [
      button("Remove", () => removePerson(settings, name), { "aria-label": `Remove ${name}` }),
      button("Edit", () => editPerson(settings, name), { "aria-label": `Edit ${name}` }),
    ],
  });
}

/** @param {Settings} settings @param {Roster} fleet @param {Member} room */
const roomRow = (settings, fleet, { name, bots }) =>
  row(name, {
    lead: avatar(name, "#"),
    title: name,
    below: meta(bots?.join(", "), changed(settings, `rooms.${name}`)),
    end: [
      action("Remove", () => removeRoom(settings, name), { "aria-label": `Remove ${name}` }),
      action("Edit", () => editRoom(settings, fleet, name), { "aria-label": `Edit ${name}` }),
    ],
  });

/** @param {Settings} settings @param {string} entry */
const changed = (settings, entry) => settings.changed.includes(entry) && "changed here, not in fleet.yaml";
