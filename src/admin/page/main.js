import { counts, sleep } from "./api.js";
import { find, write } from "./dom.js";
import "./keys.js";
import { follow, open } from "./panel.js";
import { QueueCard } from "./queue.js";

/** @type {QueueCard[]} */
let cards = [];

/** @param {import("./api.js").Count[]} queues */
function begin(queues) {
  cards = queues.map((queue, index) => new QueueCard(queue.name, () => open(index, queue)));
  find(document, "#queues").append(...cards.map((card) => card.element));
  document.title = `${queues.map((queue) => queue.name).join(", ")} · Millrace`;
  cards[0].input.click();
}

/** @param {string} text @param {boolean} well */
function pulse(text, well) {
  write(document, "#pulse", text).dataset.tone = well ? "good" : "bad";
}

for (;;) {
  try {
    const queues = await counts();
    if (cards.length === 0) begin(queues);
    for (const [index, queue] of queues.entries()) cards[index].update(queue);
    follow(queues);
    const well = queues.every((queue) => !queue.error);
    pulse(well ? "Live" : "Broker trouble", well);
  } catch (error) {
    pulse(`Offline: ${error instanceof Error ? error.message : error}`, false);
  }
  await sleep(500);
}
