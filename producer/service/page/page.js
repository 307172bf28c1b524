// Chooses the view by the address, and signs in and out.
import { Refusal, call, causeOf, connection } from "./api.js";
import { empty, html, notice, update } from "./dom.js";
import { runsView } from "./history.js";
import { overview, resourceView } from "./resources.js";
import { runView } from "./run.js";

/** @param {string} id */
const byId = id => /** @type {HTMLElement} */ (document.getElementById(id));
const view = byId("view"), menu = byId("menu"), trouble = byId("trouble");
let visit = new AbortController();

/**
 * Ends the requests of the view that was shown.
 * @param {string} title
 */
function leave(title) {
  visit.abort();
  visit = new AbortController();
  document.title = `${title} · feedd`;
  update(trouble);
  return visit.signal;
}

/** @returns {[string, (signal: AbortSignal) => Node]} */
function route() {
  const [path, search] = location.hash.slice(2).split("?"), parameters = new URLSearchParams(search);
  const [kind, name] = path.split("/");
  if (!kind) return ["Resources", overview];
  if (kind === "runs" && !name) return ["Runs", signal => runsView(parameters, signal)];
  if (kind === "runs" && /^\d+$/.test(name)) return [`Run ${name}`, signal => runView(Number(name), signal)];
  if (kind === "resources" && name) return [name, signal => resourceView(name, parameters, signal)];
  return ["Not found", () => empty("There is nothing at this address.")];
}

function showView() {
  const [title, build] = route();
  menu.hidden = false;
  view.replaceChildren(build(leave(title)));
  view.focus({ preventScroll: true });
  scrollTo(0, 0);
}

function showSignIn() {
  leave("Sign in");
  menu.hidden = true;
  // Without a name, the field can never end up in a URL.
  const token = html("input", { id: "token", type: "password", required: true, autocomplete: "current-password" });
  const problem = html("div", { role: "alert" });
  /** @param {Event} event */
  const submit = event => {
    event.preventDefault();
    call("POST", "session", { token: token.value.trim() }).then(showView, error => {
      const isWrong = !(error instanceof Refusal) || error.status === 401;
      update(problem, notice("error", "Not signed in", isWrong ? "That is not this service's token." : error.message));
      token.select();
    });
  };
  view.replaceChildren(html("form", { class: "card sign-in", submit },
    html("h1", {}, "Sign in"),
    html("p", { class: "muted" }, "Whoever runs this service has its token. A sign-in lasts 12 hours."),
    html("input", { hidden: true, autocomplete: "username", value: "feedd" }),  // password managers want one
    html("label", { for: "token" }, "API token"), token, problem,
    html("button", { class: "primary" }, "Sign in")));
  token.focus();
}

connection.addEventListener("signed-out", () => menu.hidden || showSignIn());
connection.addEventListener("trouble", event => {
  const cause = /** @type {CustomEvent<string | null>} */ (event).detail;
  update(trouble, cause && notice("error", "This page is not up to date, and keeps trying", cause));
});
byId("sign-out").addEventListener("click", () => call("DELETE", "session").then(showSignIn,
  error => menu.hidden || update(trouble, notice("error", "You are still signed in", causeOf(error)))));
// The browser would open a file that is dropped beside its target.
for (const type of ["dragover", "drop"]) addEventListener(type, event => event.preventDefault());
addEventListener("hashchange", showView);
showView();
