import { duration, moment } from "./format.js";

/** Has a time element say how long ago this was, from now on. @param {HTMLElement} element @param {number | null} time */
export function showAge(element, time) {
  element.title = moment(time);
  if (element.title) update(element);
}

/** @param {HTMLElement} element */
function update(element) {
  element.textContent = `${duration(Date.now() - Date.parse(element.title))} ago`;
}

setInterval(() => {
  for (const element of document.querySelectorAll("time")) if (element.title) update(element);
}, 5000);
