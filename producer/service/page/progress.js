// Progress bars, with the rate and the time left.
import { html } from "./dom.js";
import { counted, duration, number } from "./format.js";

/** @typedef {import("./api.js").Summary} Summary */

const WINDOW_MS = 10000;

/** @param {string} label @param {string} detail @param {number} [done] @param {number} [total] */
export function bar(label, detail, done = 0, total = 0) {
  return html("div", { class: "bar" }, html("strong", {}, label), html("span", { class: "muted" }, detail),
    html("progress", { "aria-label": label, ...(total ? { max: total, value: done } : {}) }));
}

/** A bar that takes its rate from the last few seconds. */
export class Meter {
  /** @param {string} label @param {(amount: number) => string} show */
  constructor(label, show) {
    this.label = label;
    this.show = show;
    /** @type {{time: number, done: number}[]} */
    this.readings = [];
  }

  /**
   * Per second, or 0 while it is too early to tell.
   * @param {number} done
   */
  rate(done) {
    const time = performance.now();
    this.readings = [...this.readings.filter(reading => time - reading.time < WINDOW_MS), { time, done }];
    const [first] = this.readings;
    return time - first.time < 500 ? 0 : (done - first.done) * 1000 / (time - first.time);
  }

  /** @param {number} done @param {number} total */
  draw(done, total) {
    const rate = this.rate(done), left = total - done;
    const pace = rate > 0 && left > 0 ? ` · ${this.show(rate)}/s · ${duration(left / rate)} left` : "";
    const percent = total ? Math.floor(100 * done / total) : 100;
    return bar(this.label, `${percent}% · ${this.show(done)} of ${this.show(total)}${pace}`, done, total);
  }
}

/** Returns a function that draws an open run's bars. */
export function runProgress() {
  const rows = new Meter("Rows", number), removals = new Meter("Removals", number);
  return (/** @type {Summary} */ run) => {
    if (run.status === "reading" || !(run.total || run.missing))
      return [bar("Reading the feed", run.read ? `${counted(run.read, "row")} so far` : "")];
    return [run.total > 0 && rows.draw(run.processed, run.total),
            run.phase === "removals" && removals.draw(run.removed + run.protected, run.missing)];
  };
}
