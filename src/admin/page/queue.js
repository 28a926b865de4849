import { find, stamp, write } from "./dom.js";
import { brief, duration, number, signed } from "./format.js";

/** @typedef {{time: number, ready: number | null, rate: number | null}} Sample */

// The charts widen from the first of these to the second, as samples gather.
const shortestSpan = 30_000;
const longestSpan = 600_000;
const longestGap = 90_000; // A browser wakes a hidden tab once a minute.

/** One queue's card: its counts, and charts of its depth and of how fast that changes. */
export class QueueCard {
  element = stamp("queue");
  /** @type {Sample[]} */
  #samples = [];
  /** Where the pointer is, from 0 to 1. @type {number | null} */
  #pointer = null;

  /** @param {string} name @param {() => void} chosen */
  constructor(name, chosen) {
    write(this.element, ".name", name);
    this.input = find(this.element, "input", HTMLInputElement);
    this.input.ariaLabel = name;
    this.input.addEventListener("change", chosen);
    for (const chart of this.element.querySelectorAll("svg")) {
      chart.addEventListener("pointermove", (event) => {
        const box = chart.getBoundingClientRect();
        this.#point((event.clientX - box.left) / box.width);
      });
      chart.addEventListener("pointerleave", () => this.#point(null));
    }
  }

  /** @param {import("./api.js").Count} count */
  update(count) {
    write(this.element, ".dead", `${number(count.dead)} dead`).classList.toggle("some", Boolean(count.dead));
    write(this.element, ".error", count.error).hidden = !count.error;
    const others = [
      count.inFlight === null ? "" : `${number(count.inFlight)} in flight`,
      count.delayed === null ? "" : `${number(count.delayed)} delayed`,
    ];
    const untold = count.ready === null && count.time !== null && !count.error;
    write(this.element, ".depth .note", untold ? "the broker cannot tell" : others.filter(Boolean).join(" · "));

    const { time, ready } = count;
    const last = this.#samples.at(-1);
    if (time !== null && time !== last?.time) {
      if (last && time - last.time > longestGap) this.#samples.push({ time: time - 1, ready: null, rate: null });
      this.#samples.push({ time, ready, rate: rateOf(this.#samples.at(-1), { time, ready }) });
      this.#samples = this.#samples.filter((sample) => sample.time >= time - longestSpan);
    }
    this.#draw();
  }

  /** @param {number | null} pointer */
  #point(pointer) {
    this.#pointer = pointer;
    this.#draw();
  }

  #draw() {
    const samples = this.#samples;
    const now = samples.at(-1)?.time ?? 0;
    const span = Math.max(shortestSpan, now - (samples[0]?.time ?? 0));
    /** @param {number} time */
    const x = (time) => 100 - (100 * (now - time)) / span;
    /** @param {string} selector @param {string} path */
    const draw = (selector, path) => find(this.element, selector, SVGPathElement).setAttribute("d", path);

    const top = roundUp(Math.max(10, ...samples.map((sample) => sample.ready ?? 0)));
    const runs = unbroken(samples).map((run) => run.map(({ time, ready }) => [x(time), 100 - (100 * ready) / top]));
    draw(".line", runs.map((run) => `M${run.join("L")}h0`).join(""));
    draw(".area", runs.map((run) => `M${run[0][0]},100L${run.join("L")}V100Z`).join(""));

    const fastest = roundUp(Math.max(1, ...samples.map((sample) => Math.abs(sample.rate ?? 0))));
    const bars = samples.map(({ time, rate }, i) => {
      const left = x(time) + 0.75 * (x((samples[i - 1] ?? { time }).time) - x(time));
      return { rate: rate ?? 0, path: `M${left},50v${(-50 * (rate ?? 0)) / fastest}H${x(time)}V50Z` };
    });
    draw(".rise", bars.map(({ rate, path }) => (rate > 0 ? path : "")).join(""));
    draw(".fall", bars.map(({ rate, path }) => (rate < 0 ? path : "")).join(""));

    const pointer = this.#pointer;
    const pointed = pointer === null ? undefined : samples.find((sample) => x(sample.time) >= 100 * pointer);
    for (const figure of [".depth", ".rate"]) draw(`${figure} .cursor`, pointed ? `M${x(pointed.time)},0V100` : "");
    const lately = { ready: samples.at(-1)?.ready ?? null, rate: recentRate(samples) };
    const shown = pointed ?? lately;
    write(this.element, ".depth b", number(shown.ready));
    write(this.element, ".rate b", signed(shown.rate));
    write(this.element, ".rate .note", trendOf(lately));
    write(this.element, ".depth .high", brief(top));
    write(this.element, ".rate .high", `+${brief(fastest)}`);
    write(this.element, ".rate .low", `−${brief(fastest)}`);
    write(this.element, ".span", `${duration(span)} ago`);
    write(this.element, ".moment", pointed && pointed.time < now ? `${duration(now - pointed.time)} ago` : "now");
  }
}

/** Messages a second. @param {Omit<Sample, "rate"> | undefined} from @param {Omit<Sample, "rate">} to */
function rateOf(from, to) {
  if (!from || from.ready === null || to.ready === null || from.time === to.time) return null;
  return (1000 * (to.ready - from.ready)) / (to.time - from.time);
}

/** Over the last few samples, since one alone jumps about. @param {Sample[]} samples */
function recentRate(samples) {
  const last = samples.at(-1);
  return last ? rateOf(unbroken(samples).at(-1)?.slice(-6)[0], last) : null;
}

/** @param {Omit<Sample, "time">} state */
function trendOf({ ready, rate }) {
  if (ready === null || rate === null) return "";
  if (ready === 0) return "empty";
  if (rate === 0) return "steady";
  return rate > 0 ? "growing" : `empty in ${duration((1000 * ready) / -rate)}`;
}

/** The stretches in which the depth is known. @param {Sample[]} samples */
function unbroken(samples) {
  /** @type {{time: number, ready: number}[][]} */
  const runs = [[]];
  for (const { time, ready } of samples) {
    if (ready === null) runs.push([]);
    else runs.at(-1)?.push({ time, ready });
  }
  return runs.filter((run) => run.length > 0);
}

/** To a number that is easy to read on an axis. @param {number} value */
function roundUp(value) {
  const unit = 10 ** Math.floor(Math.log10(value)) / 2;
  return Math.ceil(value / unit) * unit;
}
