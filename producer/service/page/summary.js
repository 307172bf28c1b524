// The parts of a summary that runs and previews share.
import { html, muted, notice, table } from "./dom.js";
import { counted, number } from "./format.js";

/** @typedef {import("./api.js").Summary} Summary @typedef {import("./api.js").Sample} Sample */

export const CHANGES = /** @type {const} */ (["inserted", "updated", "removed", "rejected"]);

/** @param {string} status */
export const badge = status => html("span", { class: `badge ${status}` }, status);

/** @param {Summary} run */
export const changesText = run =>
  CHANGES.filter(outcome => run[outcome]).map(outcome => `${number(run[outcome])} ${outcome}`).join(", ") || "none";

/** @param {Summary} run */
export function changes(run) {
  const found = CHANGES.filter(outcome => run[outcome]);
  return found.length ? html("div", { class: "keys" },
    ...found.map(outcome => html("span", { class: `key ${outcome}` }, `${number(run[outcome])} ${outcome}`)))
    : muted("None");
}

/** @param {Summary} run */
export function counts(run) {
  const rare = /** @type {const} */ (["superseded", "skipped", "protected"]).filter(name => run[name]);
  const names = /** @type {const} */ (["read", "unchanged", ...CHANGES, ...rare]);
  return html("dl", { class: "counts" }, ...names.map(name => html("div", { class: run[name] ? name : "zero" },
    html("dt", {}, name), html("dd", { "data-count": name }, number(run[name])))));
}

/** @param {Summary} run */
export const rejectGroups = run => table(["Column", "Reason", "#Rows", "First"], run.reject_groups.map(group => [
  group.column ? html("code", {}, group.column) : muted("whole row"), group.reason, number(group.count),
  html("div", {}, `Line ${group.first_line}`, group.example !== group.reason && html("small", {}, group.example))]));

/** @param {Summary} run @param {number} total How many rows the sample stands for. */
export function missingSample({ missing_sample: keys }, total) {
  return html("ul", { class: "sample" }, ...keys.map(key => html("li", {}, html("code", {}, key))),
    total > keys.length && keys.length > 0 && html("li", {}, muted(`and ${number(total - keys.length)} more`)));
}

/** @param {Summary} run */
export const losses = run => run.losses.length > 0 && table(["Also affected", "#Rows deleted", "#References cleared"],
  run.losses.map(loss => [html("code", {}, loss.table), number(loss.deleted), number(loss.cleared)]));

/** @param {Summary} run */
export const conflicts = run => run.conflicts > 0 &&
  notice("warning", `${counted(run.conflicts, "row")} gave way to a later row with the same key and other values`,
    html("ul", { class: "sample" }, ...run.conflict_sample.map(conflict => html("li", {}, conflict))));

/** @param {Summary} run */
export const unmatchedFields = run => run.unmatched_fields.length > 0 &&
  notice("info", "No column takes these fields", run.unmatched_fields.join(", "));

/** @param {"del" | "ins"} tag @param {string | null} text */
const value = (tag, text) => html(tag, {}, text || html("i", {}, text === null ? "null" : "empty"));

/** @param {Sample} sample */
function differences({ old, new: fed }) {
  return html("dl", { class: "values" }, ...Object.keys(fed).flatMap(column => [html("dt", {}, column),
    html("dd", {}, old && value("del", old[column]), old && " → ", value("ins", fed[column]))]));
}

/** @param {Sample[]} samples */
export const sampleChanges = samples => table(["Row", "Change", "Values"], samples.map(sample => [
  html("div", {}, html("code", {}, Object.entries(sample.key).map(([name, key]) => `${name} = ${key}`).join(", ")),
    html("small", {}, sample.file ? `File ${sample.file}, line ${sample.line}` : `Line ${sample.line}`)),
  html("span", { class: `key ${sample.old ? "updated" : "inserted"}` }, sample.change), differences(sample)]));
