// Making and updating elements. A string only ever becomes a text node or an attribute's value, never markup.

/** @typedef {Node | string | null | false} Child */
/** @typedef {Record<string, string | number>} Attributes */

/**
 * @param {Element} element
 * @param {Attributes | string} attributes A string is the class.
 * @param {Child[]} children
 */
function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(typeof attributes === "string" ? { class: attributes } : attributes)) {
    element.setAttribute(name, String(value));
  }
  element.append(...children.filter((child) => child !== null && child !== false));
  return element;
}

/** @type {(tag: string, attributes: Attributes | string, ...children: Child[]) => Element} */
export const html = (tag, attributes, ...children) => fill(document.createElement(tag), attributes, children);

/** @type {typeof html} */
export const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/** @param {string} id */
export function byId(id) {
  const element = document.getElementById(id);
  if (!element) throw new Error(`the page has no #${id}`);
  return element;
}

/**
 * Gives an element of the page these children.
 * @param {string} id
 * @param {Child[]} children
 */
export function show(id, ...children) {
  patch(byId(id), html("div", {}, ...children));
}

/**
 * Changes only what differs, so that focus, selections and a screen reader's place outlast an update.
 * @param {Element} shown
 * @param {Element} wanted
 */
function patch(shown, wanted) {
  const [olds, news] = [[...shown.childNodes], [...wanted.childNodes]];
  olds.slice(news.length).forEach((old) => old.remove());
  news.forEach((fresh, index) => {
    const old = olds[index];
    if (!old) {
      shown.append(fresh);
    } else if (old instanceof Element && fresh instanceof Element && old.tagName === fresh.tagName) {
      old.getAttributeNames().forEach((name) => fresh.hasAttribute(name) || old.removeAttribute(name));
      for (const { name, value } of fresh.attributes) {
        if (old.getAttribute(name) !== value) old.setAttribute(name, value);
      }
      patch(old, fresh);
    } else if (!old.isEqualNode(fresh)) {
      old.replaceWith(fresh);
    }
  });
}

/**
 * A word in a colour. The word alone must say it all.
 * @param {Tone} tone
 * @param {string} text
 */
export const badge = (tone, text) => html("span", `badge ${tone}`, text);

/**
 * A picture of a figure that the text beside it gives.
 * @param {number} share From 0 to 1.
 */
export const bar = (share) =>
  svg(
    "svg",
    { class: "bar", "aria-hidden": "true" },
    svg("rect", { width: `${(Math.min(1, Math.max(0, share)) * 100).toFixed(1)}%`, height: "100%", rx: 3 }),
  );

/**
 * @template T
 * @typedef {[title: string, cell: (row: T) => Child, kind?: "figure"]} Column
 */

/**
 * A table whose first column names each row. On a narrow screen a row becomes a block, so the roles are spelt out.
 * @template T
 * @param {Column<T>[]} columns
 * @param {T[]} rows
 * @param {string} kind
 */
export function table(columns, rows, kind) {
  const head = columns.map(([title, , kind = ""]) => html("th", { role: "columnheader", class: kind }, title));
  const body = rows.map((row) => {
    const cells = columns.map(([title, cell, kind = ""], index) =>
      index === 0
        ? html("th", { role: "rowheader" }, cell(row))
        : html("td", { role: "cell", class: kind, "data-title": title }, cell(row)),
    );
    return html("tr", { role: "row" }, ...cells);
  });
  return html(
    "table",
    { role: "table", class: kind },
    html("thead", {}, html("tr", { role: "row" }, ...head)),
    html("tbody", {}, ...body),
  );
}
