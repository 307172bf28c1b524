// Choosing a file, previewing what it would change, and importing it.
import { call, causeOf, follow, isOpen, startRun } from "./api.js";
import { actions, button, card, empty, html, notice, update } from "./dom.js";
import { counted, fullName, size } from "./format.js";
import { Meter, bar } from "./progress.js";
import { conflicts, counts, losses, missingSample, rejectGroups, sampleChanges, unmatchedFields } from "./summary.js";

/**
 * @typedef {import("./api.js").Summary} Summary @typedef {import("./api.js").Order} Order
 * @typedef {{resource: string, instance: string | null, hasSource: boolean, maxBytes: number,
 *   isCorrection: boolean}} Target
 */

/** @param {Summary} run */
function previewRemovals(run) {
  if (run.hold) return notice("warning", "Removals would wait for approval", run.hold, missingSample(run, run.missing));
  if (run.protected)
    return notice("info", `${counted(run.protected, "missing row")} would stay`,
      "A foreign key, constraint or trigger protects them.", missingSample(run, run.protected));
  return run.removed > 0 && notice("warning", `${counted(run.removed, "row")} would be removed`,
    "They are not in this feed.", missingSample(run, run.removed));
}

/** @param {Summary} run */
function previewReport(run) {
  const hasFailed = run.status === "failed" || run.status === "cancelled";
  const isSame = !hasFailed && !(run.inserted || run.updated || run.removed || run.missing);
  return [
    hasFailed ? notice("error", "This feed cannot be imported", run.error ?? "The preview was cancelled.")
              : counts(run),
    previewRemovals(run), losses(run), conflicts(run), unmatchedFields(run),
    isSame && empty("Importing this would change nothing."),
    ...(run.samples?.length ? [html("h3", {}, "Sample of the changes"), sampleChanges(run.samples)] : []),
    ...(run.reject_groups.length ? [html("h3", {}, "Rows that would be rejected"), rejectGroups(run)] : []),
  ];
}

/** @param {string} prompt @param {(files: File[]) => void} choose */
function dropZone(prompt, choose) {
  const input = html("input", { type: "file", class: "unseen", change() {
    const files = [...input.files ?? []];
    input.value = "";  // so that the same file, once mended, can be chosen again
    if (files.length) choose(files);
  } });
  /** @type {HTMLElement} */
  const zone = html("label", {
    class: "drop",
    dragover: () => zone.classList.add("over"),
    dragleave: () => zone.classList.remove("over"),
    drop(event) {
      zone.classList.remove("over");
      choose([.../** @type {DragEvent} */ (event).dataTransfer?.files ?? []]);
    },
  }, input, html("strong", {}, prompt, ", or ", html("u", {}, "choose one")),
  html("span", { class: "muted" }, "You see a preview first. Nothing changes until you import."));
  return zone;
}

class Upload {
  /** @param {Target} target @param {AbortSignal} signal */
  constructor(target, signal) {
    this.target = target;
    this.step = new AbortController();
    signal.addEventListener("abort", () => this.step.abort());
    this.partial = html("input", { type: "checkbox", checked: target.isCorrection });
    this.stage = html("div", { tabindex: -1, class: "stage" });
    this.problem = html("div", { role: "alert" });
    this.chooser = html("div", {},
      dropZone(target.isCorrection ? "Drop the corrected file here" : "Drop a file here", files => this.choose(files)),
      !target.isCorrection && actions(
        html("label", { class: "check" }, this.partial, "This is only part of the feed: remove nothing"),
        target.hasSource && button("Preview the configured source", () => this.preview(null))));
  }

  /**
   * Ends the step before, and shows either the chooser or the stage.
   * @param {boolean} isChoosing
   */
  begin(isChoosing) {
    this.step.abort();
    this.step = new AbortController();
    this.chooser.hidden = !isChoosing;
    this.stage.hidden = isChoosing;
    this.stage.replaceChildren();
    update(this.problem);
    (isChoosing ? this.chooser.querySelector("input") : this.stage)?.focus();
    return this.step.signal;
  }

  /** @param {string} cause */
  refuse(cause) {
    this.begin(true);
    update(this.problem, notice("error", "That did not work", cause));
  }

  /** @param {File[]} files */
  choose(files) {
    const [file] = files, { maxBytes } = this.target;
    if (files.length !== 1) this.refuse("Drop one file at a time.");
    // The service would take an empty body as an order to read the configured source.
    else if (!file.size) this.refuse(`${file.name} is empty.`);
    else if (file.size > maxBytes) this.refuse(`${file.name} has ${size(file.size)}; the limit is ${size(maxBytes)}.`);
    else this.preview(file);
  }

  /**
   * Returns the new run's number, or 0.
   * @param {Order} order @param {boolean} isPreview
   */
  async send(order, isPreview) {
    const signal = this.begin(false), meter = new Meter(`Uploading ${order.file?.name}`, size);
    /** @param {number} bytes */
    const show = bytes => update(this.stage, order.file ? meter.draw(bytes, order.file.size) : bar("Starting", ""),
      // Once all is sent, the run starts whether or not anyone waits for the answer.
      bytes < (order.file?.size ?? 0) && actions(button("Stop", () => this.begin(true))));
    show(0);
    try {
      return (await startRun(order, isPreview, signal, show)).run;
    } catch (error) {
      if (!signal.aborted) this.refuse(causeOf(error));
      return 0;
    }
  }

  /** @param {File | null} file Without one, the configured source is read. */
  async preview(file) {
    const { resource, instance } = this.target, order = { resource, instance, file, partial: this.partial.checked };
    const id = await this.send(order, true);
    if (!id) return;
    // An abandoned preview would keep one of the service's few places. If it has just ended, the refusal is harmless.
    const { signal } = this.step, abandon = () => call("POST", `runs/${id}/cancel`).catch(() => {});
    signal.addEventListener("abort", abandon);
    follow(id, signal, run => {
      if (!isOpen(run)) signal.removeEventListener("abort", abandon);
      this.showPreview(order, run);
    }, cause => this.refuse(cause));
  }

  /** @param {Order} order @param {Summary} run */
  showPreview(order, run) {
    const name = order.file?.name ?? "the configured source", back = () => this.begin(true);
    if (isOpen(run)) return update(this.stage, bar(`Comparing ${name}`, ""), actions(button("Stop", back)));
    const isFit = run.status === "completed" || run.status === "held";
    update(this.stage, html("h3", {}, `Preview of ${name}`),
      html("p", { class: "muted" }, "Nothing has changed yet.", order.partial && " This import removes nothing."),
      ...previewReport(run),
      actions(isFit && button(`Import into ${fullName(order)}`, () => this.import(order), "primary"),
        button(isFit ? "Discard" : "Choose another file", back)));
  }

  /** @param {Order} order */
  async import(order) {
    const id = await this.send(order, false);
    if (id) location.hash = `#/runs/${id}`;
  }
}

/** @param {Target} target @param {AbortSignal} signal */
export function uploadCard(target, signal) {
  const { problem, chooser, stage } = new Upload(target, signal);
  return card(target.isCorrection ? "Import the corrections" : "Import", problem, chooser, stage);
}
