// Every page, in the order of the side bar.

import { auditPage } from "../pages/audit.js";
import { boardPage } from "../pages/board.js";
import { botPage } from "../pages/bot.js";
import { botsPage } from "../pages/bots.js";
import { chatPage } from "../pages/chat.js";
import { homePage } from "../pages/home.js";
import { inboxPage } from "../pages/inbox.js";
import { memoryEntryPage } from "../pages/memory-entry.js";
import { memoryPage } from "../pages/memory.js";
import { routinePage } from "../pages/routine.js";
import { routinesPage } from "../pages/routines.js";
import { runPage } from "../pages/run.js";
import { runsPage } from "../pages/runs.js";
import { screenPage } from "../pages/screen.js";
import { screensPage } from "../pages/screens.js";
import { secretsPage } from "../pages/secrets.js";
import { skillsPage } from "../pages/skills.js";
import { spendingPage } from "../pages/spending.js";
import { taskPage } from "../pages/task.js";
import { teamPage } from "../pages/team.js";
import { triagePage } from "../pages/triage.js";

/** @import { Page, Visit } from "../lib/page.js" */

/**
 * @typedef {object} Place
 * @property {string} path
 * @property {string} label
 * @property {import("../ui/icons.js").Icon} icon
 * @property {string} key `g` and then this goes there.
 * @property {((visit: Visit) => Page<any>)[]} pages By how many parts follow `path`. The last takes any more.
 * @property {boolean} [admin] Hidden from members, whom the server would refuse.
 * @property {boolean} [apart] Starts a group.
 */

/** @type {Place[]} */
const PLACES = [
  { path: "", label: "Home", icon: "home", key: "h", pages: [homePage] },
  { path: "inbox", label: "Inbox", icon: "inbox", key: "i", pages: [inboxPage] },
  { path: "chat", label: "Chat", icon: "chat", key: "c", pages: [chatPage] },
  { path: "board", label: "Board", icon: "board", key: "b", pages: [boardPage, taskPage] },
  { path: "runs", label: "Runs", icon: "runs", key: "r", pages: [runsPage, runPage] },
  { path: "spending", label: "Spending", icon: "spending", key: "s", pages: [spendingPage] },
  {
    path: "bots",
    label: "Bots",
    icon: "bots",
    key: "o",
    pages: [botsPage, botPage],
    admin: true,
    apart: true,
  },
  { path: "team", label: "Team", icon: "team", key: "p", pages: [teamPage], admin: true },
  {
    path: "memory",
    label: "Memory",
    icon: "memory",
    key: "m",
    pages: [memoryPage, memoryPage, memoryEntryPage],
  },
  { path: "routines", label: "Routines", icon: "clock", key: "t", pages: [routinesPage, routinePage] },
  { path: "triage", label: "Triage", icon: "triage", key: "d", pages: [triagePage], admin: true },
  { path: "skills", label: "Skills", icon: "skills", key: "k", pages: [skillsPage], admin: true },
  {
    path: "screens",
    label: "Screens",
    icon: "screens",
    key: "v",
    pages: [screensPage, screenPage],
    admin: true,
  },
  {
    path: "secrets",
    label: "Secrets",
    icon: "secrets",
    key: "e",
    pages: [secretsPage],
    admin: true,
    apart: true,
  },
  { path: "audit", label: "Audit trail", icon: "audit", key: "a", pages: [auditPage], admin: true },
];

/** @param {import("../lib/types.js").Me} me */
export const placesFor = (me) => PLACES.filter((place) => !place.admin || me.role === "admin");
