// Short cuts. Without them, everything is still a native control that Tab reaches.

import { find } from "./dom.js";

const current = () => document.activeElement?.closest(".letter");

/** @param {1 | -1} step */
function move(step) {
  const letters = [...document.querySelectorAll(".letter")];
  const from = current();
  letters[from ? letters.indexOf(from) + step : 0]?.querySelector("summary")?.focus();
}

/** @type {Map<string, () => void>} */
const actions = new Map([
  ["/", () => find(document, "#match").focus()],
  ["j", () => move(1)],
  ["k", () => move(-1)],
  ["x", () => current()?.querySelector("input")?.click()],
  ["a", () => find(document, "#all").click()],
  ["r", () => find(document, "#replay").click()],
  ["p", () => find(document, "#purge").click()],
]);

/** @param {KeyboardEvent} event */
function actionFor({ key, target }) {
  if (target === find(document, "#match")) return key === "ArrowDown" ? actions.get("j") : undefined;
  if (current() && key === "ArrowDown") return actions.get("j");
  if (current() && key === "ArrowUp") return actions.get("k");
  return actions.get(key);
}

document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || document.querySelector("dialog[open]")) return;
  const action = actionFor(event);
  if (!action) return;
  event.preventDefault();
  action();
});
