import { showAge } from "./ages.js";
import { define, find, stamp, write } from "./dom.js";
import { counted, indented, moment, number } from "./format.js";

/** @import { Findings, Group, Letter, Selection } from "./api.js" */

const all = find(document, "#all", HTMLInputElement);
const list = find(document, "#letters");

/** @type {{letter: Letter, box: HTMLInputElement}[]} */
let rows = [];
/** Everything that the search found, listed or not. Null if it was cut short. @type {Selection | null} */
let everything = null;

/**
 * @param {Findings} findings
 * @param {string} chosen
 * @param {(hexReason: string) => void} choose
 */
export function showGroups({ found, groups }, chosen, choose) {
  const parent = find(document, "#groups");
  const hadFocus = parent.contains(document.activeElement);
  /** @param {Group} group */
  const row = (group) => {
    const element = stamp("group");
    write(element, ".reason", group.reason || "No reason given").title = group.reason;
    write(element, ".count", number(group.count));
    write(element, ".about", group.handlers.join(", "));
    showAge(find(element, "time"), group.last);
    element.style.setProperty("--share", `${(100 * group.count) / found}%`);
    const input = find(element, "input", HTMLInputElement);
    input.disabled = !group.reason;
    input.checked = !input.disabled && group.hexReason === chosen;
    input.addEventListener("change", () => choose(group.hexReason));
    return element;
  };
  const total = { reason: "All reasons", hexReason: "", handlers: [], count: found, last: null };
  parent.replaceChildren(...[total, ...groups.toSorted((a, b) => b.count - a.count)].map(row));
  if (hadFocus) [...parent.querySelectorAll("input")].find((input) => input.checked)?.focus();
}

/** @param {Findings} findings @param {boolean} whole Whether the search ran to its end. */
export function showLetters({ letters, listed, until }, whole) {
  everything = whole && listed > 0 ? { count: listed, until } : null;
  rows = [];
  list.replaceChildren(...letters.map(rowOf));
  const rest = `These are the newest ${letters.length} of ${number(listed)}. Search, or choose a reason, to see others.`;
  const unlisted = "These cannot be listed by reason; search for them.";
  write(document, "#rest", listed > 0 ? rest : unlisted).hidden = listed > 0 && listed === letters.length;
  all.checked = false;
  all.disabled = !everything;
  tally();
}

/**
 * What is ticked. Its times and count keep out letters that have come since, even under the same id.
 * @returns {Selection | null}
 */
export function selection() {
  if (all.checked) return everything;
  const letters = rows.filter(({ box }) => box.checked).map(({ letter }) => letter);
  if (letters.length === 0) return null;
  const times = letters.flatMap(({ time }) => time ?? []);
  const period = times.length === letters.length ? { since: Math.min(...times), until: Math.max(...times) } : {};
  return { ids: letters.map(({ hexId }) => hexId), count: letters.length, ...period };
}

function tally() {
  const count = selection()?.count ?? 0;
  all.indeterminate = count > 0 && !all.checked;
  const offer = everything ? `Select all ${number(everything.count)}` : "Select all";
  write(document, "#tally", count > 0 ? `${number(count)} selected` : offer);
  for (const id of ["#replay", "#purge"]) find(document, id, HTMLButtonElement).disabled = count === 0;
}

all.addEventListener("change", () => {
  for (const { box } of rows) box.checked = all.checked;
  tally();
});

/** @param {Letter} letter */
function rowOf(letter) {
  const element = stamp("letter");
  write(element, ".reason", letter.reason || "No reason given");
  showAge(find(element, "time"), letter.time);
  write(element, ".preview", letter.body.slice(0, 300));
  find(element, "details").addEventListener("toggle", () => describe(element, letter), { once: true });

  const box = find(element, "input", HTMLInputElement);
  box.ariaLabel = box.title = letter.hexId
    ? `Select ${letter.id}`
    : "It has no usable id; search for it, and select all";
  box.disabled = !letter.hexId;
  box.addEventListener("change", () => {
    all.checked = false;
    // Letters that share an id cannot be told apart.
    for (const row of rows) {
      if (row.letter.hexId === letter.hexId) row.box.checked = box.checked;
      if (row.box.disabled) row.box.checked = false;
    }
    tally();
  });
  rows.push({ letter, box });
  return element;
}

/** @param {HTMLElement} element @param {Letter} letter */
function describe(element, letter) {
  /** @type {[string, string][]} */
  const facts = [
    ["Id", letter.id],
    ["Key", letter.key],
    ["Handler", letter.handler],
    ["Attempts", letter.attempts > 0 ? number(letter.attempts) : ""],
    ["Failed", moment(letter.time)],
    ["From", letter.origin],
    ["Type", letter.contentType],
  ];
  define(
    find(element, ".facts"),
    facts.filter(([, value]) => value),
  );
  const size = [counted(letter.bytes, "byte"), letter.cut && "only the start is shown", letter.binary && "not UTF-8"];
  write(element, ".size", size.filter(Boolean).join(" · "));
  write(element, ".body", indented(letter.body));
  define(find(element, ".headers"), letter.headers);
  find(element, ".headers-title").hidden = letter.headers.length === 0;
}
