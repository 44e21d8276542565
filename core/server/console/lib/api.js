// Calls to the HTTP API, signed by the session's cookie.

export class Refusal extends Error {
  /** @param {number} status 0 if the server was not reached. @param {string} message */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

/**
 * Sends `ended` when the server no longer knows this browser, and `changed` when another tab has signed it in
 * as someone else than `person`. The server does nothing in their name for this tab.
 */
export const session = Object.assign(new EventTarget(), { person: "" });

/**
 * A template tag that encodes each value: path`/v1/bots/${name}`.
 * @param {TemplateStringsArray} parts
 * @param {...(string | number)} values
 */
export const path = (parts, ...values) => String.raw(parts, ...values.map(encodeURIComponent));

/**
 * @param {string} route
 * @param {Record<string, string | number | boolean | null | undefined>} [query] Empty values are left out.
 */
export function withQuery(route, query = {}) {
  const given = Object.entries(query).filter(([, value]) => value || value === 0);
  const text = new URLSearchParams(given.map(([name, value]) => [name, String(value)])).toString();
  return text ? `${route}?${text}` : route;
}

/** @param {string} route @param {Parameters<typeof withQuery>[1]} [query] */
export const get = (route, query) => call("GET", withQuery(route, query));

/** @param {string} route @param {object} [body] */
export const post = (route, body = {}) => call("POST", route, body);

/**
 * @param {string} method
 * @param {string} route
 * @param {object} [body]
 * @returns {Promise<any>}
 */
export async function call(method, route, body) {
  const headers = { "Content-Type": "application/json", "Baton-Person": encodeURIComponent(session.person) };
  const response = await fetch(route, { method, headers, body: body && JSON.stringify(body) }).catch(() => {
    throw new Refusal(0, "Baton cannot be reached.");
  });
  const answer = await response.json().catch(() => null);
  if (response.ok) return answer;
  if (response.status === 401) session.dispatchEvent(new Event("ended"));
  if (response.status === 412) session.dispatchEvent(new Event("changed"));
  throw new Refusal(response.status, answer?.error?.message ?? `The server answered ${response.status}.`);
}

/** @param {unknown} error */
export const reason = (error) => (error instanceof Error ? error.message : String(error));
