// Money, time and counts, in words.

import { h } from "./dom.js";

const MINUTE = 60_000;
const HOUR = 60 * MINUTE;
const DAY = 24 * HOUR;

/** A model call often costs less than a cent, which must not read as nothing. @param {number} dollars */
export function money(dollars) {
  if (dollars > 0 && dollars < 0.0001) return "<$0.0001";
  const digits = dollars > 0 && dollars < 0.01 ? 4 : 2;
  return `$${dollars.toLocaleString("en", { minimumFractionDigits: digits, maximumFractionDigits: digits })}`;
}

/** @param {number} share From 0 to 1. */
export const percent = (share) => `${Math.round(share * 100)}%`;

/** @param {number} amount */
export const number = (amount) => amount.toLocaleString("en");

/** @param {number} amount @param {string} noun */
export const count = (amount, noun) => `${number(amount)} ${noun}${amount === 1 ? "" : "s"}`;

/** @param {number} milliseconds */
export function duration(milliseconds) {
  if (milliseconds < 10_000) return `${(milliseconds / 1000).toFixed(1)} s`;
  if (milliseconds < MINUTE) return `${Math.round(milliseconds / 1000)} s`;
  if (milliseconds < HOUR) return `${Math.round(milliseconds / MINUTE)} min`;
  if (milliseconds < 2 * DAY) return `${Math.round(milliseconds / HOUR)} h`;
  return `${Math.round(milliseconds / DAY)} days`;
}

/** "5 min ago" or "in 2 h", with the exact time as its tooltip. @param {string} time RFC 3339. */
export function when(time) {
  const date = new Date(time);
  const ahead = date.getTime() - Date.now();
  const span = duration(Math.abs(ahead));
  const [far, near] = ahead > 5000 ? [`in ${span}`, "in a moment"] : [`${span} ago`, "just now"];
  return h("time", { datetime: date.toJSON(), title: exactly(time) }, Math.abs(ahead) < MINUTE ? near : far);
}

/** @param {string} time */
export const exactly = (time) =>
  new Date(time).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });

/** A name from the API, such as `timed_out`, as words. @param {string} name */
export const words = (name) => name.replaceAll("_", " ");

/** The API's messages start in lower case and have no full stop. @param {string} text */
export const sentence = (text) =>
  text.charAt(0).toUpperCase() + text.slice(1) + (/[.!?…]$/.test(text) ? "" : ".");

/** For what the server's code wrote, whose times are RFC 3339. @param {string} text */
export const localTimes = (text) =>
  text.replaceAll(/(?<= )\d{4}-\d\d-\d\dT[\d:.]+(Z|[+-]\d\d:\d\d)/g, (time) => exactly(time));

/** The API puts the names of keys and fields in backticks. @param {string} text */
export const coded = (text) =>
  localTimes(text)
    .split(/`([^`\n]+)`/)
    .map((piece, index) => (index % 2 ? h("code", piece) : piece));
