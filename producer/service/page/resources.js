// The list of resources, and one resource with its upload and history.
import { keepFresh, loadService } from "./api.js";
import { empty, html, muted, notice, table, update } from "./dom.js";
import { counted, moment, number, resourceAddress, runLink } from "./format.js";
import { historyCard } from "./history.js";
import { badge, changes } from "./summary.js";
import { uploadCard } from "./upload.js";

/** @typedef {import("./api.js").Resource} Resource @typedef {import("./api.js").Service} Service */

/** @param {Service} service @param {Resource[]} resources */
export function queueWarning(service, resources) {
  if (service.direct) return null;
  if (resources.some(({ queue }) => !queue))
    return notice("error", "The broker cannot be reached", "Nothing can be imported until it is back.");
  const idle = resources.filter(({ queue }) => !queue?.consumers).map(({ resource }) => resource);
  const names = idle.length > 3 ? counted(idle.length, "resource") : idle.join(", ");
  return idle.length > 0 && notice("warning", `No consumer is running for ${names}`,
    "Imports wait in the queue until someone starts ", html("code", {}, "feedd-consumer"), ".");
}

/** @param {Resource} resource */
function target({ table, writer, instances }) {
  const place = table ? `table ${table}` : `writer ${writer}`;
  return instances.length ? `${place} · ${counted(instances.length, "instance")}` : place;
}

/** @param {Resource} resource */
function queueCells({ queue }) {
  if (!queue) return [muted("unknown"), muted("unknown")];
  const dead = queue.dead_letters > 0 && html("small", { class: "bad" }, counted(queue.dead_letters, "dead letter"));
  return [html("div", {}, number(queue.messages), dead),
          queue.consumers ? number(queue.consumers) : html("span", { class: "badge held" }, "none")];
}

/** @param {Service} service @param {Resource} resource */
function overviewRow(service, resource) {
  const run = resource.last_run;
  return [
    html("div", {}, html("a", { href: resourceAddress(resource.resource), class: "name" }, resource.resource),
      html("small", {}, target(resource))),
    run ? html("div", {}, runLink(run.run), " ", badge(run.status),
      html("small", {}, moment(run.started_at), run.instance && ` · ${run.instance}`)) : muted("No runs yet"),
    run && changes(run),
    ...(service.direct ? [] : queueCells(resource)),
  ];
}

/** @param {AbortSignal} signal */
export function overview(signal) {
  const warning = html("div", { role: "status" }), list = html("section", { class: "card" }, empty("Loading…"));
  keepFresh(signal, async () => {
    const service = await loadService(signal);
    const headings = ["Resource", "Last run", "Changes", ...(service.direct ? [] : ["#Queued chunks", "#Consumers"])];
    update(warning, queueWarning(service, service.resources));
    update(list, service.resources.length ? table(headings, service.resources.map(each => overviewRow(service, each)))
                                          : empty("No resources yet. “feeddctl init FILE” proposes one."));
  });
  return html("div", {}, html("h1", {}, "Resources"),
    html("p", { class: "lead" }, "Choose one to import a file or to see its history."), warning, list);
}

/** @param {Service} service @param {Resource} resource */
function facts(service, resource) {
  const { groups, queue } = resource;
  const load = !service.direct && queue
    ? [counted(queue.messages, "queued chunk"), counted(queue.consumers, "consumer"),
       queue.dead_letters && counted(queue.dead_letters, "dead letter")] : [];
  return [target(resource), ...groups.map(group => `group ${group}`), ...load].filter(Boolean).join(" · ");
}

/** @param {Resource} resource @param {string | null} chosen */
function instanceLinks({ resource, instances }, chosen) {
  return instances.length > 0 && html("nav", { class: "pills", "aria-label": "Instances" },
    ...[null, ...instances].map(instance => html("a",
      { href: resourceAddress(resource, instance), "aria-current": instance === chosen && "page" },
      instance ?? "All instances")));
}

/** @param {Service} service @param {Resource} resource @param {string | null} instance @param {AbortSignal} signal */
function importer(service, resource, instance, signal) {
  // There is no default: one supplier's file, imported as another's, would remove the wrong rows.
  if (resource.instances.length > 1 && !instance)
    return notice("info", "Choose an instance to import a file", "Each has its own feed.");
  return uploadCard({
    resource: resource.resource, instance: instance ?? resource.instances[0] ?? null,
    hasSource: resource.has_source, maxBytes: service.max_upload, isCorrection: false,
  }, signal);
}

/** @param {string} name @param {URLSearchParams} parameters @param {AbortSignal} signal */
export function resourceView(name, parameters, signal) {
  const instance = parameters.get("instance");
  const head = html("div", {}, empty("Loading…")), body = html("div");
  keepFresh(signal, async () => {
    const service = await loadService(signal), resource = service.resources.find(each => each.resource === name);
    if (!resource) return update(head, notice("error", "No such resource", "It is not in the configuration."));
    update(head, html("p", { class: "lead" }, facts(service, resource)), instanceLinks(resource, instance),
      queueWarning(service, [resource]));
    if (!body.hasChildNodes())
      body.append(importer(service, resource, instance, signal), historyCard(name, parameters, signal));
  });
  return html("div", {}, html("h1", {}, name), head, body);
}
