// Builds the page from nodes. A string always becomes a text node, so a feed's text is never read as markup.

/** @typedef {Node | string | false | null | undefined} Child */
/** @typedef {Record<string, string | number | boolean | ((event: Event) => void)>} Attributes */

/** @param {Child[]} children */
const present = children => /** @type {(Node | string)[]} */ (children.filter(Boolean));

/**
 * @template {Element} E
 * @param {E} element @param {Attributes} attributes A function listens for the event of its name.
 * @param {Child[]} children
 */
function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else if (value !== false) element.setAttribute(name, value === true ? "" : String(value));
  }
  element.append(...present(children));
  return element;
}

/**
 * @template {keyof HTMLElementTagNameMap} T
 * @param {T} tag @param {Attributes} attributes @param {Child[]} children
 */
export const html = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);

/** @param {string} tag @param {Attributes} attributes @param {Child[]} children */
export const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/** @param {Element} shown @param {Element} wanted */
function patchElement(shown, wanted) {
  for (const name of shown.getAttributeNames()) if (!wanted.hasAttribute(name)) shown.removeAttribute(name);
  for (const { name, value } of wanted.attributes)
    if (shown.getAttribute(name) !== value) shown.setAttribute(name, value);
  patchChildren(shown, wanted);
}

/** @param {Element} shown @param {Element} wanted */
function patchChildren(shown, wanted) {
  const children = [...wanted.childNodes];
  while (shown.childNodes.length > children.length) shown.lastChild?.remove();
  children.forEach((child, index) => {
    const old = shown.childNodes[index];
    if (!old) shown.append(child);
    else if (old.isEqualNode(child)) return;
    // Listeners cannot be copied, so a button that differs is replaced.
    else if (old instanceof Element && child instanceof Element && old.tagName === child.tagName &&
             child.tagName !== "BUTTON") patchElement(old, child);
    else old.replaceWith(child);
  });
}

/**
 * Changes only what differs, so that focus, selection and scrolling outlast a refresh.
 * @param {Element} container @param {Child[]} children
 */
export const update = (container, ...children) => patchChildren(container, html("div", {}, ...children));

/** @param {string} label @param {() => void} click @param {string} [kind] */
export const button = (label, click, kind = "") => html("button", { type: "button", class: kind, click }, label);

/** @param {Child[]} children */
export const muted = (...children) => html("span", { class: "muted" }, ...children);

/** @param {Child[]} children */
export const actions = (...children) => html("div", { class: "actions" }, ...children);

/** @param {string} title @param {Child[]} children */
export const card = (title, ...children) => html("section", { class: "card" }, html("h2", {}, title), ...children);

/** @param {string} text */
export const empty = text => html("p", { class: "empty" }, text);

/** @param {"info" | "warning" | "error"} kind @param {string} title @param {Child[]} children */
export const notice = (kind, title, ...children) =>
  html("div", { class: `notice ${kind}` }, html("strong", {}, title), html("div", {}, ...children));

/**
 * On a narrow screen each row becomes a block, and each cell shows its heading.
 * @param {string[]} headings Those that start with # are of numbers.
 * @param {Child[][]} rows
 */
export function table(headings, rows) {
  const columns = headings.map(heading => ({ label: heading.replace("#", ""), kind: heading[0] === "#" && "number" }));
  /** @param {Child} content @param {number} index */
  const cell = (content, index) =>
    html("td", { "data-label": columns[index].label, class: columns[index].kind }, content && html("div", {}, content));
  return html("table", {},
    html("thead", {}, html("tr", {}, ...columns.map(({ label, kind }) => html("th", { class: kind }, label)))),
    html("tbody", {}, ...rows.map(row => html("tr", {}, ...row.map(cell)))));
}
