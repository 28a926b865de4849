// The dead-letter panel: what is searched for, and what is done with a selection.

import { stop, sweep } from "./api.js";
import { find, write } from "./dom.js";
import { counted, number } from "./format.js";
import { selection, showGroups, showLetters } from "./letters.js";

/** @import { Count, Findings, Query, Report } from "./api.js" */

const match = find(document, "#match", HTMLInputElement);
const findings = find(document, "#findings");
const dialog = find(document, "#confirm", HTMLDialogElement);
const stopButton = find(document, "#stop");

/** What is wanted. @type {Query} */
let query = { queue: 0, match: "", reason: "" };
/** What the list shows. Null while it is out of date, and then nothing in it may be acted on. @type {Query | null} */
let shown = null;
let names = { name: "", deadName: "" };
let latest = 0; // Counts sweeps, so that only the latest is heard.
let changing = false;
let typing = 0;
/** @type {number | null} */
let lastDead = null;

/** @param {number} queue @param {Count} count */
export function open(queue, count) {
  names = count;
  write(document, "#dead-name", count.deadName);
  write(document, "#broker", count.broker);
  findings.hidden = true;
  return search({ queue, reason: "" });
}

/** An empty queue's list follows its count. Any other stays still under the user's hands. @param {Count[]} counts */
export function follow(counts) {
  const { dead } = counts[query.queue];
  const grown = dead !== null && dead > (lastDead ?? 0);
  lastDead = dead;
  if (grown && shown?.match === "" && findings.hidden) search();
}

/** @param {string} text @param {"busy" | "good" | "bad"} [tone] @param {number} [task] One that may be stopped. */
function tell(text, tone = "good", task = undefined) {
  const notice = find(document, "#notice");
  notice.hidden = !text;
  notice.dataset.tone = tone;
  write(notice, "#notice-text", text);
  stopButton.hidden = task === undefined;
  // If that request fails, so does the one that follows the task, which says why.
  stopButton.onclick = () => task !== undefined && stop(task).catch(() => {});
}

/**
 * Runs a sweep, with its progress if it takes a while. A failure is in the report. Gives null if it was overtaken.
 * @param {Parameters<typeof sweep>[0]} verb
 * @param {Parameters<typeof sweep>[1]} choice
 * @param {(report: Report) => string} progress
 */
async function run(verb, choice, progress) {
  const turn = ++latest;
  const began = performance.now();
  shown = null;
  findings.ariaBusy = "true";
  find(document, "#nothing").hidden = true;
  const report = await sweep(verb, choice, (sofar) => {
    if (turn === latest && performance.now() - began > 300) tell(progress(sofar), "busy", sofar.task);
  }).catch((error) => ({ error: String(error.message), seen: 0, done: 0, stopped: false, result: null }));
  return turn === latest ? report : null;
}

/** @param {Partial<Query>} [changes] @param {Parameters<typeof tell>} [news] What to say once the list is there. */
async function search(changes = {}, news = [""]) {
  clearTimeout(typing);
  query = { ...query, match: match.value.trim(), ...changes };
  if (changing) return; // Its end brings a search.
  const before = news[0] ? `${news[0]} ` : "";
  const report = await run("search", query, ({ seen }) => `${before}Reading: ${counted(seen, "letter")} so far`);
  if (!report) return;
  if (report.error) {
    findings.hidden = true;
    return tell(`${before}The letters cannot be read: ${report.error}`, "bad");
  }
  const result = /** @type {Findings} */ (report.result);
  const gone = !result.groups.some(({ hexReason }) => hexReason === query.reason);
  if (query.reason && gone && !report.stopped) return search({ reason: "" }, news);

  shown = query;
  showGroups(result, query.reason, (reason) => search({ reason }));
  showLetters(result, !report.stopped);
  findings.ariaBusy = "false";
  findings.hidden = result.found === 0;
  const nothing = query.match ? `No letter matches “${query.match}”.` : `${names.name} has no dead letters.`;
  write(document, "#nothing", nothing).hidden = result.found > 0 || report.stopped;
  if (report.stopped) tell(`${before}The search stopped after ${counted(report.seen, "letter")}.`, "bad");
  else tell(...news);
}

/** @param {"replay" | "purge"} verb @param {number} count @returns {Promise<boolean>} */
function agreed(verb, count) {
  const replay = verb === "replay";
  const label = replay ? "Replay" : "Purge";
  write(dialog, "#question", `${label} ${counted(count, "letter")}?`);
  const consequence = replay
    ? `Each goes back to ${names.name}, as a first attempt.`
    : `Each is removed from ${names.deadName}. This cannot be undone.`;
  write(dialog, "#consequence", consequence);
  const agree = write(dialog, "#agree", label);
  agree.className = replay ? "primary" : "danger solid";
  dialog.returnValue = "";
  dialog.showModal();
  if (replay) agree.focus();
  return new Promise((answer) => {
    dialog.addEventListener("close", () => answer(dialog.returnValue === "yes"), { once: true });
  });
}

/** @param {"replay" | "purge"} verb */
async function change(verb) {
  const [from, chosen] = [shown, selection()];
  if (!from || !chosen) return;
  clearTimeout(typing);
  if (!(await agreed(verb, chosen.count))) return;
  const done = verb === "replay" ? "Replayed" : "Purged";
  changing = true;
  const report = await run(
    verb,
    { ...from, ...chosen },
    (it) => `${done} ${number(it.done)} of ${number(chosen.count)}`,
  );
  changing = false;
  if (!report) return;
  const whole = report.done === chosen.count;
  let text = `${done} ${whole ? "" : `${number(report.done)} of `}${counted(chosen.count, "letter")}.`;
  if (report.error) text = `${report.done > 0 ? `${text} ` : ""}The ${verb} may be unfinished: ${report.error}.`;
  else if (!whole) text += report.stopped ? " It was stopped." : " The rest have gone, or belong to another queue.";
  await search({}, [text, whole && !report.error ? "good" : "bad"]);
}

find(document, "#search").addEventListener("submit", (event) => {
  event.preventDefault();
  search();
});
match.addEventListener("input", () => {
  clearTimeout(typing);
  typing = setTimeout(search, 300);
});
find(document, "#replay").addEventListener("click", () => change("replay"));
find(document, "#purge").addEventListener("click", () => change("purge"));
