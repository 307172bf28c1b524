// Numbers, times and addresses as the page shows them.
import { html } from "./dom.js";

/** @param {number} value */
export const number = value => Math.round(value).toLocaleString("en");

/** @param {number} count @param {string} noun */
export const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;

/** @param {number} bytes */
export function size(bytes) {
  const power = Math.min(Math.floor(Math.log10(bytes || 1) / 3), 4);
  return `${Number((bytes / 1000 ** power).toFixed(1))} ${["bytes", "kB", "MB", "GB", "TB"][power]}`;
}

/** @param {number} seconds */
export function duration(seconds) {
  if (seconds < 10) return `${seconds.toFixed(1)} s`;
  if (seconds < 120) return `${Math.round(seconds)} s`;
  return seconds < 7200 ? `${Math.round(seconds / 60)} min` : `${(seconds / 3600).toFixed(1)} h`;
}

/**
 * In the reader's time zone.
 * @param {string | null} iso
 */
export function moment(iso) {
  const style = /** @type {const} */ ({ dateStyle: "medium", timeStyle: "short" });
  return iso && html("time", { datetime: iso, title: iso }, new Date(iso).toLocaleString(undefined, style));
}

/** @param {{resource: string, instance: string | null}} target */
export const fullName = ({ resource, instance }) => (instance ? `${resource} / ${instance}` : resource);

/** @param {Record<string, string | number | boolean | null | undefined>} parameters Empty ones are left out. */
export function query(parameters) {
  const given = Object.entries(parameters).filter(([, value]) => value);
  const text = new URLSearchParams(given.map(([name, value]) => [name, value === true ? "1" : String(value)]));
  return given.length ? `?${text}` : "";
}

/** @param {string} resource @param {string | null} [instance] */
export const resourceAddress = (resource, instance) => `#/resources/${resource}${query({ instance })}`;

/** @param {number} run @param {string} [label] */
export const runLink = (run, label = `Run ${run}`) => html("a", { href: `#/runs/${run}`, class: "run" }, label);
