// Building the page. Strings only ever become text nodes or attribute values, and never markup.

const SHAPES = new Set(["svg", "g", "path", "rect", "text", "line", "circle", "title", "defs", "pattern"]);

/** An element. A tag that starts with `svg:` is SVG's. Children may be strings, nodes, lists, or nothing. */
export function el(tag, attributes, ...children) {
  const name = tag.replace("svg:", "");
  const isShape = name !== tag || SHAPES.has(tag);
  const node = isShape ? document.createElementNS("http://www.w3.org/2000/svg", name) : document.createElement(name);
  for (const [key, value] of Object.entries(attributes ?? {})) {
    if (typeof value === "function") node.addEventListener(key, value);
    else if (value !== null && value !== undefined && value !== false) node.setAttribute(key, String(value));
  }
  return fill(node, children);
}

export function fill(node, ...children) {
  node.replaceChildren();
  for (const child of children.flat(Infinity)) {
    if (child !== null && child !== undefined && child !== false) node.append(child);
  }
  return node;
}

export const number = (count) => count.toLocaleString("en-US");
export const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
export const sum = (counts) => counts.reduce((total, count) => total + count, 0);
export const joined = (items, between = ", ") => items.map((item, index) => [index > 0 && between, item]);

/** Never 100% while any is lacking, nor 0% while there is one. */
export function share(part, whole) {
  if (part === 0) return "0%";
  if (part === whole) return "100%";
  const percent = (100 * part) / whole;
  return percent < 1 ? "<1%" : `${Math.min(99, Math.round(percent))}%`;
}

export function day(iso) {
  const [year, month, date] = iso.split("-").map(Number);
  return `${date} ${"JanFebMarAprMayJunJulAugSepOctNovDec".slice(3 * month - 3, 3 * month)} ${year}`;
}

/** A message, with what stands between backticks as code. */
export const prose = (text) => text.split("`").map((part, index) => (index % 2 ? el("code", null, part) : part));

export const distinct = (values) => [...new Set(values)].sort();

export function grouped(items, keyOf) {
  const groups = new Map();
  for (const item of items) {
    const key = keyOf(item);
    if (!groups.has(key)) groups.set(key, []);
    groups.get(key).push(item);
  }
  return groups;
}

/** The address of a view. Parameters with no value are left out. */
export function address(view, parameters = {}) {
  const given = Object.entries(parameters).filter(([, value]) => value !== null && value !== undefined && value !== "");
  return `#${view}${given.length ? `?${new URLSearchParams(given)}` : ""}`;
}

export function table(headings, rows, attributes = {}) {
  const cell = (content, index) =>
    el(
      "td",
      { class: headings[index].startsWith("#") && "count", "data-label": headings[index].replace("#", "") },
      content,
    );
  const heading = (text) => el("th", { scope: "col", class: text.startsWith("#") && "count" }, text.replace("#", ""));
  const body = Array.isArray(rows)
    ? el(
        "tbody",
        null,
        rows.map((row) => el("tr", null, row.map(cell))),
      )
    : rows;
  return el(
    "div",
    { class: "scrolls" },
    el("table", attributes, el("thead", null, el("tr", null, headings.map(heading))), body),
  );
}

export const card = (...content) => el("section", { class: "card" }, content);
export const muted = (...content) => el("p", { class: "muted" }, content);

/** Draws a long list a part at a time. */
export function gradually(items, draw, first = 100, later = first) {
  const list = el("div");
  const button = el("button", { type: "button", class: "more", click: () => extend() });
  function extend() {
    const shown = list.childElementCount;
    const step = shown ? later : first;
    list.append(...items.slice(shown, shown + step).map(draw));
    button.hidden = shown + step >= items.length;
    button.textContent = `Show more (${number(items.length - list.childElementCount)} left)`;
  }
  extend();
  return [list, button];
}
