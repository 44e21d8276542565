// One message, and one answer that is on its way.

import { h } from "../../lib/dom.js";
import { localTimes, number, when } from "../../lib/format.js";
import { outsideLink } from "../../lib/inline.js";
import { markdown } from "../../lib/markdown.js";
import { icon } from "../../ui/icons.js";
import { avatar } from "../../ui/parts.js";

/** @import { Attachment, Message } from "../../lib/types.js" */

/** The server gives these their own type. */
const PICTURE = /^image\/(png|jpeg|gif|webp)$/;

/** What a person typed is shown as they typed it. @param {Message} message */
export function messageItem({ id, from, text, source, time, files = [] }) {
  const isPerson = source === "person" || source === "command";
  const kind = isPerson ? "own" : source === "bot" ? "spoken" : "told";
  return h(
    "article.message",
    { key: id, class: kind },
    kind === "spoken" && avatar(from),
    h(
      "div.said",
      h("div.byline", h("span.strong", from), when(time)),
      text &&
        (isPerson ? h("p.bubble.plain-text", text) : source === "notice" ? notice(text) : markdown(text)),
      h("div.actions", files.map(attachment)),
    ),
  );
}

/** Screen readers hear the finished message instead. @param {import("./transcript.js").Draft} draft */
export const draftItem = ({ run, bot, text, doing }) =>
  h(
    "article.message.draft",
    { key: `run ${run}`, "aria-live": "off" },
    avatar(bot),
    h(
      "div.said",
      h(
        "div.byline",
        h("span.strong", bot),
        h("a.doing", { href: `#/runs/${run}` }, text ? "writing" : doing),
      ),
      text && markdown(text),
    ),
  );

/** Not Markdown, since a notice may quote a call's exact arguments. @param {string} text */
const notice = (text) =>
  h(
    "p.plain-text",
    localTimes(text)
      .split(/(https?:\/\/[^\s"]{0,2000}[^\s".,;)])/)
      .map((piece, index) => (index % 2 ? outsideLink(piece) : piece)),
  );

/** @param {Attachment} file */
function attachment({ id, name, media_type, size }) {
  const href = `/v1/files/${id}`;
  if (PICTURE.test(media_type)) return h("a", { href, download: name }, h("img", { src: href, alt: name }));
  return h(
    "a.button.file",
    { href, download: name },
    icon("file"),
    name,
    h("span.muted", `${number(Math.ceil(size / 1000))} kB`),
  );
}
