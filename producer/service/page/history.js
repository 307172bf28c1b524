// Past runs, as a chart and a table, a page at a time.
import { call, keepFresh } from "./api.js";
import { actions, empty, html, svg, table, update } from "./dom.js";
import { duration, fullName, moment, number, query, runLink } from "./format.js";
import { CHANGES, badge, changes, changesText } from "./summary.js";

/** @typedef {import("./api.js").Summary} Summary */

const RUNS_A_PAGE = 20;

/** @param {Summary} run */
const changed = run => CHANGES.reduce((sum, outcome) => sum + run[outcome], 0);

/**
 * In a chart 100 high and one wide for each run.
 * @param {Summary} run @param {number} place @param {number} most
 */
function column(run, place, most) {
  let top = 100;
  const parts = CHANGES.filter(outcome => run[outcome]).map(outcome => {
    const height = Math.max(94 * run[outcome] / most, 1.5);  // one row among a million still shows
    top -= height;
    return svg("rect", { class: outcome, x: place + 0.15, width: 0.7, y: top, height });
  });
  // The table has the same links for the keyboard.
  return svg("a", { href: `#/runs/${run.run}`, tabindex: -1 }, svg("title", {}, `Run ${run.run}: ${changesText(run)}`),
    svg("rect", { class: "lane", x: place + 0.15, width: 0.7, y: 0, height: 100 }), ...parts);
}

/** @param {Summary[]} runs Newest first. */
function chart(runs) {
  const most = Math.max(...runs.map(changed));
  return most > 0 && html("figure", { class: "chart" },
    svg("svg", { viewBox: `0 0 ${RUNS_A_PAGE} 100`, preserveAspectRatio: "none", "aria-hidden": "true" },
      ...runs.map((run, index) => column(run, runs.length - 1 - index, most))),
    html("figcaption", {}, html("span", {}, `Rows per run, oldest first. The tallest is ${number(most)}.`),
      ...CHANGES.map(outcome => html("span", { class: `key ${outcome}` }, outcome))));
}

/** @param {Summary} run @param {boolean} withResource */
function row(run, withResource) {
  return [html("div", {}, runLink(run.run), html("small", {}, withResource ? fullName(run) : run.instance)),
          badge(run.status), moment(run.started_at), changes(run), number(run.read), duration(run.seconds)];
}

/** @param {string | null} resource @param {URLSearchParams} parameters @param {AbortSignal} signal */
export function historyCard(resource, parameters, signal) {
  const instance = parameters.get("instance"), after = parameters.get("after"), [here] = location.hash.split("?");
  const content = html("div", {}, empty("Loading…"));
  /** @param {string} label @param {string | null} start */
  const pageLink = (label, start) => html("a", { href: here + query({ instance, after: start }) }, label);
  keepFresh(signal, async () => {
    /** @type {{runs: Summary[], next: string | null}} */
    const { runs, next } = await call("GET", `runs${query({ resource, instance, after, limit: RUNS_A_PAGE })}`,
      { signal });
    const headings = ["Run", "Status", "Started", "Changes", "#Rows read", "#Time"];
    update(content, html("div", {}, chart(runs)),
      runs.length ? table(headings, runs.map(run => row(run, !resource)))
                  : empty(after ? "No older runs." : "No runs yet. Each import shows up here, those from cron too."),
      (after || next) && actions(after && pageLink("Newest runs", null), next && pageLink("Older runs", next)));
  });
  return html("section", { class: "card" }, resource && html("h2", {}, "History"), content);
}

/** @param {URLSearchParams} parameters @param {AbortSignal} signal */
export const runsView = (parameters, signal) => html("div", {}, html("h1", {}, "Runs"),
  html("p", { class: "lead" }, "Every resource's, newest first."), historyCard(null, parameters, signal));
