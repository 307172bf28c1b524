// Calls to the service. docs/api.md describes them.
import { query } from "./format.js";

/**
 * @typedef {Record<string, string | null>} Values
 * @typedef {{line: number, file?: number, change: string, key: Values, old?: Values, new: Values}} Sample
 * @typedef {{column: string | null, reason: string, count: number, first_line: number, example: string}} RejectGroup
 * @typedef {"inserted" | "updated" | "unchanged" | "superseded" | "skipped" | "rejected" | "removed"} Outcome
 * @typedef {Record<Outcome | "read" | "missing" | "protected" | "processed" | "total" | "seconds", number> & {
 *   run: number, resource: string, instance: string | null, status: string, error: string | null, phase: string,
 *   source: string | null, started_at: string | null, waiting_for: number | null, hold: string | null,
 *   dead_chunks: number, dead_reason: string | null, unmatched_fields: string[], missing_sample: string[],
 *   reject_groups: RejectGroup[], samples?: Sample[],
 *   conflicts: number, conflict_sample: string[], losses: {table: string, deleted: number, cleared: number}[]}} Summary
 * @typedef {{name: string, messages: number, consumers: number, dead_letters: number}} Queue
 * @typedef {{resource: string, table: string | null, writer: string | null, groups: string[], instances: string[],
 *   has_source: boolean, last_run: Summary | null, queue: Queue | null}} Resource
 * @typedef {{resources: Resource[], direct: boolean, max_upload: number}} Service
 * @typedef {{resource: string, instance: string | null, file: File | null, partial: boolean}} Order
 */

const REFRESH_MS = 3000;
const PAGE_HEADER = "X-Feedd-Page";

/** Tells of "signed-out", and of "trouble" with a refresh: its detail is the cause, or null once all is well. */
export const connection = new EventTarget();

export class Refusal extends Error {
  /**
   * @param {number} status 0 if there was no answer.
   * @param {string} message
   */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

/** @param {unknown} error */
export const causeOf = error => (error instanceof Error ? error.message : String(error));

/** @param {Summary} summary */
export const isOpen = summary => !["held", "completed", "failed", "cancelled"].includes(summary.status);

/**
 * Uses XMLHttpRequest, since fetch does not tell how far an upload has got.
 * @param {string} method @param {string} path
 * @param {{signal?: AbortSignal, token?: string, file?: File | null, onSent?: (bytes: number) => void}} options
 * @returns {Promise<any>}
 */
export function call(method, path, { signal, token, file, onSent } = {}) {
  return new Promise((resolve, reject) => {
    const request = new XMLHttpRequest(), abort = () => request.abort();
    request.open(method, `api/${path}`);
    request.responseType = "json";
    request.setRequestHeader(PAGE_HEADER, "1");
    if (token) request.setRequestHeader("Authorization", `Bearer ${token}`);
    if (file) request.setRequestHeader("Content-Type", "application/octet-stream");
    if (onSent) request.upload.onprogress = event => onSent(event.loaded);
    request.onloadend = () => {
      const { status, response } = request;
      signal?.removeEventListener("abort", abort);
      if (status >= 200 && status < 300) return resolve(response);
      if (status === 401 && !token) connection.dispatchEvent(new Event("signed-out"));
      const silence = file ? "The upload broke off. If the file has changed since you chose it, choose it again."
                           : "The service does not answer.";
      reject(new Refusal(status, response?.error ?? (status ? `The answer was HTTP ${status}.` : silence)));
    };
    signal?.addEventListener("abort", abort);
    request.send(file);
    if (signal?.aborted) abort();
  });
}

/** @param {AbortSignal} signal @returns {Promise<Service>} */
export async function loadService(signal) {
  const resources = [];
  for (let after = null; ;) {
    /** @type {Service & {next: string | null}} */
    const page = await call("GET", `resources${query({ limit: 1000, after })}`, { signal });
    resources.push(...page.resources);
    after = page.next;
    if (!after) return { ...page, resources };
  }
}

/**
 * @param {Order} order @param {boolean} isPreview @param {AbortSignal} signal @param {(bytes: number) => void} onSent
 * @returns {Promise<Summary>}
 */
export function startRun({ resource, instance, file, partial }, isPreview, signal, onSent) {
  const parameters = query({ instance, partial, dry_run: isPreview, name: file?.name });
  return call("POST", `resources/${resource}/runs${parameters}`, { signal, file, onSent });
}

/**
 * Repeats `refresh` until it returns true or the signal ends it. A failure is reported, and tried again.
 * @param {AbortSignal} signal @param {() => Promise<boolean | void>} refresh
 */
export async function keepFresh(signal, refresh) {
  /** @param {string | null} detail */
  const report = detail => signal.aborted || connection.dispatchEvent(new CustomEvent("trouble", { detail }));
  while (!signal.aborted) {
    try {
      const isDone = await refresh();
      report(null);
      if (isDone) return;
    } catch (error) {
      report(causeOf(error));
    }
    // A hidden tab gets no frames, and so asks for nothing.
    await new Promise(resolve => setTimeout(() => requestAnimationFrame(resolve), REFRESH_MS));
  }
}

/**
 * Resolves with the last summary when the stream ends or breaks.
 * @param {number} run @param {Summary} summary @param {AbortSignal} signal @param {(summary: Summary) => void} show
 * @returns {Promise<Summary>}
 */
function stream(run, summary, signal, show) {
  return new Promise(resolve => {
    const events = new EventSource(`api/runs/${run}/events`);
    const end = () => {
      events.close();
      signal.removeEventListener("abort", end);
      resolve(summary);
    };
    events.onopen = () => connection.dispatchEvent(new CustomEvent("trouble", { detail: null }));
    events.onmessage = event => {
      summary = JSON.parse(event.data);
      show(summary);
      if (!isOpen(summary)) end();
    };
    events.onerror = end;
    signal.addEventListener("abort", end);
  });
}

/**
 * Shows each change of a run. A held one is still watched, since someone else may approve it.
 * @param {number} run @param {AbortSignal} signal @param {(summary: Summary) => void} show
 * @param {(cause: string) => void} showAbsence
 */
export function follow(run, signal, show, showAbsence) {
  return keepFresh(signal, async () => {
    try {
      /** @type {Summary} */
      let summary = await call("GET", `runs/${run}`, { signal });
      show(summary);
      if (isOpen(summary)) summary = await stream(run, summary, signal, show);
      return !isOpen(summary) && summary.status !== "held";
    } catch (error) {
      if (!(error instanceof Refusal && error.status === 404)) throw error;
      showAbsence(error.message);
      return true;
    }
  });
}
