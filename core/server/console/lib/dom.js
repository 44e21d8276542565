// The only way that the console makes DOM: strings become text nodes, and never markup.

/** @typedef {Node | string | number | false | null | undefined | Children} Child */
/** @typedef {Child[]} Children */
/** @typedef {(event: any) => unknown} Handler */
/** @typedef {Record<string, string | number | boolean | null | undefined | Handler | Record<string, string>>} Props */

const SVG = "http://www.w3.org/2000/svg";
const SVG_TAGS = new Set(["svg", "path"]);
const HARMLESS_URL = /^(#|\/(?![/\\\s])|https?:\/\/|mailto:)/i;

/** @type {WeakMap<EventTarget, Map<string, Handler>>} */
const handlers = new WeakMap();

/**
 * `h("a.button", { href: "#/" }, "Home")`. A prop is an attribute, an `onevent` handler, `style` (an object),
 * or `key`, which names the element to `patch`.
 * @param {string} selector A tag and its classes.
 * @param {...(Props | Child)} parts
 * @returns {HTMLElement}
 */
export function h(selector, ...parts) {
  const [tag = "div", ...classes] = selector.split(".");
  const element = /** @type {HTMLElement} */ (
    SVG_TAGS.has(tag) ? document.createElementNS(SVG, tag) : document.createElement(tag)
  );
  if (classes.length) element.classList.add(...classes);
  for (const part of parts) {
    if (part && typeof part === "object" && !(part instanceof Node) && !Array.isArray(part)) {
      for (const [name, value] of Object.entries(part)) set(element, name, value);
    } else {
      for (const node of nodes(part)) element.append(node);
    }
  }
  return element;
}

/**
 * Makes `parent`'s children match `content`, and keeps the nodes that it can, with their focus, scroll position
 * and typed text. A handler must therefore reach its element through the event. What is inside an element with
 * `data-keep` is left alone.
 * @param {Element} parent
 * @param {Child} content
 */
export function patch(parent, content) {
  const wanted = nodes(content);
  const spare = Map.groupBy(parent.childNodes, identity);
  const kept = wanted.map((node) => spare.get(identity(node))?.shift());
  // Removed first, since moving a node takes its focus away.
  for (const node of [...spare.values()].flat()) node.remove();
  let place = parent.firstChild;
  wanted.forEach((node, index) => {
    const old = kept[index];
    if (old) update(old, node);
    if (old && old === place) place = old.nextSibling;
    else parent.insertBefore(old ?? node, place);
  });
}

/** @param {string} url */
export const isHarmless = (url) => HARMLESS_URL.test(url);

/** @param {Child} child @returns {Node[]} */
function nodes(child) {
  if (Array.isArray(child)) return child.flatMap(nodes);
  if (child instanceof Node) return [child];
  return child || child === 0 ? [document.createTextNode(String(child))] : [];
}

/** @param {HTMLElement} element @param {string} name @param {Props[string]} value */
function set(element, name, value) {
  if (value === false || value === null || value === undefined) return;
  if (typeof value === "function") {
    listen(element, new Map(handlers.get(element)).set(name.slice(2), value));
  } else if (typeof value === "object") {
    for (const [property, setting] of Object.entries(value)) element.style.setProperty(property, setting);
  } else if (name === "class") {
    element.classList.add(...String(value).split(" ").filter(Boolean));
  } else if (!["href", "src"].includes(name) || isHarmless(String(value))) {
    element.setAttribute(name === "key" ? "data-key" : name, value === true ? "" : String(value));
  }
}

/** @param {Element} element @param {Map<string, Handler>} byType */
function listen(element, byType) {
  handlers.set(element, byType);
  for (const type of byType.keys()) element.addEventListener(type, dispatch);
}

/** @param {Event} event */
function dispatch(event) {
  if (event.currentTarget) handlers.get(event.currentTarget)?.get(event.type)?.(event);
}

/** @param {Node} node */
function identity(node) {
  if (!(node instanceof Element)) return node.nodeName;
  return `${node.nodeName} ${node.getAttribute("data-key") ?? node.classList[0] ?? ""}`;
}

/** @param {Node} old @param {Node} fresh */
function update(old, fresh) {
  if (!(old instanceof Element && fresh instanceof Element)) {
    if (old.nodeValue !== fresh.nodeValue) old.nodeValue = fresh.nodeValue;
    return;
  }
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (name === "open" || value === old.getAttribute(name)) continue;
    if (value === null) old.removeAttribute(name);
    // The Content-Security-Policy refuses a style attribute, but not the style object.
    else if (name === "style") /** @type {HTMLElement} */ (old).style.cssText = value;
    else old.setAttribute(name, value);
  }
  const byType = handlers.get(fresh);
  if (byType) listen(old, byType);
  else handlers.delete(old);
  if (!old.hasAttribute("data-keep")) patch(old, [...fresh.childNodes]);
}
