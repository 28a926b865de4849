// Paths are relative, so each request carries the token that is in the page's own address.

/**
 * @typedef {object} Count
 * @property {string} name
 * @property {string} deadName
 * @property {string} broker
 * @property {number | null} time When the broker was asked, in milliseconds since the console began.
 * @property {string} error
 * @property {number | null} ready
 * @property {number | null} inFlight
 * @property {number | null} delayed
 * @property {number | null} dead
 *
 * @typedef {object} Letter
 * @property {string} id
 * @property {string} hexId Empty if it cannot be chosen alone.
 * @property {number | null} time
 * @property {string} reason
 * @property {string} handler
 * @property {string} origin
 * @property {number} attempts
 * @property {string} key
 * @property {string} contentType
 * @property {[string, string][]} headers
 * @property {string} body
 * @property {number} bytes
 * @property {boolean} binary
 * @property {boolean} cut
 *
 * @typedef {{reason: string, hexReason: string, handlers: string[], count: number, last: number | null}} Group
 * @typedef {{found: number, listed: number, until: number | null, groups: Group[], letters: Letter[]}} Findings
 * @typedef {{queue: number, match: string, reason: string}} Query
 * @typedef {{count: number, ids?: string[], since?: number | null, until?: number | null}} Selection
 * @typedef {{task: number, seen: number, done: number, ended: boolean, stopped: boolean, error: string | null,
 *            result: unknown}} Report
 */

/** @param {number} ms */
export const sleep = (ms) => new Promise((wake) => setTimeout(wake, ms));

/** @param {string} path @param {RequestInit} [options] */
async function call(path, options) {
  const response = await fetch(path, { signal: AbortSignal.timeout(30_000), ...options }).catch(() => {
    throw new Error("the console does not answer");
  });
  if (!response.ok) throw new Error((await response.text()).trim());
  return response.json();
}

/** @returns {Promise<Count[]>} */
export const counts = () => call("queues");

/** @param {number} task */
export const stop = (task) => call(`tasks/${task}`, { method: "DELETE" });

/**
 * Starts a task and follows it to its end.
 * @param {"search" | "replay" | "purge"} verb
 * @param {Query & Partial<Selection>} choice
 * @param {(report: Report) => void} progress
 * @returns {Promise<Report>}
 */
export async function sweep(verb, choice, progress) {
  let report = await call(verb, { method: "POST", body: JSON.stringify(choice) });
  for (let wait = 20; !report.ended; wait = Math.min(2 * wait, 250)) {
    progress(report);
    await sleep(wait);
    report = await call(`tasks/${report.task}`);
  }
  return report;
}
