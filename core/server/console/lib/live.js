// The one stream of /v1/events. It has no replay, so every gap ends with a `gap` event, on which pages read again.

/** @import { Activity } from "./types.js" */

const RETRY_MS = [500, 1000, 2000, 5000, 10_000];

/**
 * @param {(event: Activity) => void} hear
 * @param {(connected: boolean) => void} onLink
 * @param {AbortSignal} signal
 */
export function follow(hear, onLink, signal) {
  /** @type {EventSource | undefined} */
  let stream;
  let [failures, timer] = [0, 0];

  function close() {
    clearTimeout(timer);
    stream?.close();
  }

  function open() {
    close();
    // A browser allows six connections to a host, which six idle tabs would use up.
    if (document.hidden) return;
    stream = new EventSource("/v1/events");
    stream.onopen = () => {
      failures = 0;
      onLink(true);
      hear({ type: "gap" });
    };
    stream.onmessage = ({ data }) => {
      const event = JSON.parse(data);
      hear(event.type === "lagged" ? { type: "gap" } : event);
    };
    stream.onerror = () => {
      close();
      onLink(false);
      timer = setTimeout(open, RETRY_MS[Math.min(failures++, RETRY_MS.length - 1)]);
    };
  }

  document.addEventListener("visibilitychange", open, { signal });
  signal.addEventListener("abort", close);
  open();
}

/**
 * Runs `job` at once, and after that at most once per `pause`, never overlapping, and never missing the last call.
 * @param {() => Promise<void>} job
 * @param {number} pause In milliseconds.
 */
export function paced(job, pause) {
  let [busy, again] = [false, false];
  return async () => {
    again = true;
    if (busy) return;
    busy = true;
    try {
      while (again) {
        again = false;
        await job();
        await new Promise((resolve) => setTimeout(resolve, pause));
      }
    } finally {
      busy = false;
    }
  };
}
