// One run: its progress, its rejects, and what can be done about it.
import { call, causeOf, follow, isOpen, keepFresh, loadService } from "./api.js";
import { actions, button, card, empty, html, notice, update } from "./dom.js";
import { counted, duration, fullName, moment, resourceAddress, runLink } from "./format.js";
import { runProgress } from "./progress.js";
import { queueWarning } from "./resources.js";
import { badge, conflicts, counts, losses, missingSample, rejectGroups, unmatchedFields } from "./summary.js";
import { uploadCard } from "./upload.js";

/**
 * @typedef {import("./api.js").Summary} Summary
 * @typedef {(verb: "cancel" | "retry" | "approve", question?: string) => void} Act
 */

/** @param {Summary} run */
function facts(run) {
  return html("p", { class: "lead" }, html("a", { href: resourceAddress(run.resource, run.instance) }, fullName(run)),
    run.source && ` · ${run.source}`, run.started_at && " · ", moment(run.started_at),
    !isOpen(run) && ` · ${duration(run.seconds)}`);
}

/** @param {Summary} run @param {Act} act */
function failure(run, act) {
  const dead = counted(run.dead_chunks, "chunk");
  if (run.status === "failed")
    return notice("error", "The run failed", run.error, run.dead_chunks > 0 &&
      actions(button(`Retry ${dead}`, () => act("retry")), "Mend the cause first."));
  if (run.status === "cancelled") return notice("info", "The run was cancelled", "Rows that had landed stay.");
  return run.dead_chunks > 0 && notice("error", `${dead} could not be applied`, run.dead_reason);
}

/** @param {Summary} run @param {Act} act */
function removals(run, act) {
  const rows = counted(run.missing, "row");
  if (run.status === "held")
    return notice("warning", `Removing ${rows} needs your approval`,
      html("p", {}, run.hold), html("p", {}, "The other changes have landed. These rows would go:"),
      missingSample(run, run.missing), losses(run),
      actions(button("Approve the removals", () => act("approve", `Remove ${rows} from ${fullName(run)}?`), "danger"),
        button("Keep the rows", () => act("cancel")), "A later import drops this request."));
  if (run.protected)
    return notice("info", `${counted(run.protected, "missing row")} stayed`,
      "A foreign key, constraint or trigger protects them.", missingSample(run, run.protected));
  return run.hold && !isOpen(run) && !run.removed && notice("info", "Removals were held, and not made", run.hold);
}

/** @param {Summary} run */
function rejects(run) {
  return run.reject_groups.length > 0 && card(counted(run.rejected, "rejected row"), rejectGroups(run),
    actions(html("a", { class: "button", href: `api/runs/${run.run}/rejects.csv`, download: `rejects-${run.run}.csv` },
      "Download as CSV"), "Correct it in a spreadsheet, keep its first three columns, and save it as UTF-8."));
}

class RunView {
  /** @param {number} id @param {AbortSignal} signal */
  constructor(id, signal) {
    this.id = id;
    this.signal = signal;
    this.following = new AbortController();
    this.bars = runProgress();
    /** @type {Summary | undefined} */
    this.run = undefined;
    /** @type {import("./api.js").Service | undefined} */
    this.service = undefined;
    this.status = html("span", { role: "status" });
    this.problem = html("div", { role: "alert" });
    this.content = html("div", {}, empty("Loading…"));
    this.corrections = html("div");
    signal.addEventListener("abort", () => this.following.abort());
  }

  watch() {
    this.following.abort();
    if (this.signal.aborted) return;
    const { signal } = this.following = new AbortController();
    this.run = undefined;
    follow(this.id, signal, run => {
      this.run = run;
      this.draw();
    }, cause => update(this.content, notice("error", "No such run", cause)));
    // This also redraws a run that has stalled, so that its rate falls.
    keepFresh(signal, async () => {
      this.service = await loadService(signal);
      this.draw();
      return this.run && !isOpen(this.run);
    });
  }

  /** @type {Act} */
  act = (verb, question) => {
    if (question && !confirm(question)) return;
    update(this.problem);
    call("POST", `runs/${this.id}/${verb}`)
      .catch(error => update(this.problem, notice("error", `Could not ${verb} the run`, causeOf(error))))
      .then(() => this.watch());
  };

  /** @param {Summary} run */
  progress(run) {
    const cancel = () => this.act("cancel", "Cancel this run? Rows that have landed stay.");
    return html("section", { class: "card" }, html("div", {}, ...(isOpen(run) ? this.bars(run) : [])), counts(run),
      isOpen(run) && actions(button("Cancel the run", cancel)));
  }

  draw() {
    const { run, service } = this;
    if (!run) return;
    const resource = service?.resources.find(each => each.resource === run.resource);
    update(this.status, badge(run.status));
    update(this.content, facts(run),
      html("div", {}, service && resource && isOpen(run) && queueWarning(service, [resource]),
        run.waiting_for !== null &&
          notice("info", "Waiting for its turn", runLink(run.waiting_for), " must end before this one may write."),
        failure(run, this.act), removals(run, this.act)),
      this.progress(run), !run.hold && !isOpen(run) && losses(run), conflicts(run), unmatchedFields(run), rejects(run));
    this.corrections.hidden = !run.reject_groups.length;
    if (service && resource && run.reject_groups.length && !this.corrections.hasChildNodes())
      this.corrections.append(uploadCard({
        resource: run.resource, instance: run.instance, hasSource: false, maxBytes: service.max_upload,
        isCorrection: true,
      }, this.signal));
  }
}

/** @param {number} id @param {AbortSignal} signal */
export function runView(id, signal) {
  const view = new RunView(id, signal);
  view.watch();
  return html("div", {}, html("div", { class: "title" }, html("h1", {}, `Run ${id}`), view.status),
    view.problem, view.content, view.corrections);
}
