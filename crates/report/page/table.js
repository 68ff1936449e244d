// Every seam, to search, sort and filter. The choices are kept in the address, so that it can be passed on.
import { address, counted, el, fill, joined, number, prose } from "./dom.js";
import { RUNGS, TOP_DOWN, badge, data, nameOf, ownerOf, seamLink, shortName } from "./estate.js";

const PAGE = 100;
const distinct = (values) => [...new Set(values)].sort();
const few = (names) =>
  names.length > 3 ? `${names.slice(0, 2).join(", ")} and ${names.length - 2} more` : names.join(", ");
const readerNames = (rows) => rows.map((row) => shortName(row.component));
const writerNames = (seam) => (seam.contract === "external" ? "outside" : few(seam.writtenBy.map(shortName)));
const ownerNames = (rows) => few(distinct(rows.map((row) => data.components[row.component].owner ?? "–")));

const verdictColumn = (title, verdict) => ({
  title,
  isCount: true,
  key: (entry) => entry.counts[verdict],
  draw: ({ counts }) =>
    verdict === 1 && counts[1] > 0
      ? el("span", { class: "verdict broken" }, `✕ ${number(counts[1])}`)
      : number(counts[verdict]),
});
const textColumn = (title, key) => ({ title, key, draw: key });
const COLUMNS = {
  name: { title: "Seam", key: ({ seam }) => seam.name, draw: ({ seam }) => seamLink(seam.index) },
  rung: { title: "Rung", key: ({ rung }) => rung ?? 3, draw: ({ rung }) => badge(rung) },
  contract: textColumn("Contract", ({ seam }) => seam.contract),
  writers: textColumn("Written by", ({ seam }) => writerNames(seam)),
  readers: textColumn("Read by", ({ rows }) => few(readerNames(rows))),
  owners: textColumn("Readers’ owners", ({ rows }) => ownerNames(rows)),
  holds: verdictColumn("Hold", 0),
  broken: verdictColumn("Broken", 1),
  unknown: verdictColumn("Unknown", 2),
};

function searchText(seam) {
  const components = [...seam.writtenBy, ...seam.rows.map((row) => row.component)];
  seam.text ??= [seam.name, ...seam.fields.map(([name]) => name), ...components.map(nameOf), ...components.map(ownerOf)]
    .join("\n")
    .toLowerCase();
  return seam.text;
}

/** With an owner or a component chosen, a seam's rung and counts are those of that one's rows. */
function chosen(state) {
  const words = (state.q ?? "").toLowerCase().split(/\s+/).filter(Boolean);
  const ofStep = state.step && new Set(data.steps[state.step - 1]?.seams);
  const isNarrowed = state.owner || state.component || state.show === "across";
  const isOwn = (row) =>
    (!state.owner || ownerOf(row.component) === state.owner) &&
    (!state.component || nameOf(row.component) === state.component) &&
    (state.show !== "across" || row.crosses);
  const fits = (seam) =>
    (!state.kind || seam.kind === state.kind) &&
    (!ofStep || ofStep.has(seam.index)) &&
    words.every((word) => searchText(seam).includes(word));
  const entries = data.seams.filter(fits).map((seam) => {
    if (!isNarrowed) return { seam, rows: seam.rows, rung: seam.rung, counts: seam.counts };
    const rows = seam.rows.filter(isOwn);
    const counts = [0, 1, 2].map((verdict) => rows.reduce((total, row) => total + row.counts[verdict], 0));
    return { seam, rows, counts, rung: rows.length ? Math.min(...rows.map((row) => row.rung)) : null };
  });
  const isOnRung = (rung) =>
    !state.rung || state.rung === (RUNGS[rung] ?? "none") || (state.rung === "left" && rung !== null && rung < 2);
  const isShown = ({ counts }) => ({ broken: counts[1] > 0, unknown: counts[2] > 0 })[state.show] ?? true;
  const kept = entries.filter(
    (entry) => (!isNarrowed || entry.rows.length > 0) && isOnRung(entry.rung) && isShown(entry),
  );
  const sort = (state.sort ?? "").replace("-", "");
  // Unsorted, what is broken comes first, and then what is read most.
  const key = Object.hasOwn(COLUMNS, sort)
    ? COLUMNS[sort].key
    : ({ counts }) => -(counts[1] * 1e9 + counts[0] + counts[2]);
  const direction = state.sort?.startsWith("-") ? -1 : 1;
  const keyed = kept.map((entry) => [key(entry), entry]);
  return keyed.sort(([a], [b]) => direction * (Number(a > b) - Number(a < b))).map(([, entry]) => entry);
}

export function seamTable(parameters) {
  const state = Object.fromEntries(parameters);
  const [body, status, pager] = [
    el("tbody"),
    el("p", { role: "status", class: "muted" }),
    el("div", { class: "controls screen" }),
  ];
  function change(changes) {
    Object.assign(state, { page: null }, changes);
    history.replaceState(null, "", address("seams", state));
    draw();
  }
  const headings = Object.entries(COLUMNS).map(([name, column]) => {
    const [first, second] = column.isCount ? [`-${name}`, name] : [name, `-${name}`];
    const button = el(
      "button",
      { type: "button", click: () => change({ sort: state.sort === first ? second : first }) },
      column.title,
    );
    return { name, node: el("th", { scope: "col", class: column.isCount && "count" }, button) };
  });
  const pageOf = (entries) =>
    Math.max(1, Math.min(Math.floor(Number(state.page)) || 1, Math.ceil(entries.length / PAGE)));
  const turn = (text, by) =>
    el("button", { type: "button", click: () => change({ page: pageOf(chosen(state)) + by }) }, text);
  const [back, forward] = [turn("Previous", -1), turn("Next", 1)];
  pager.append(back, forward);
  function draw() {
    const entries = chosen(state);
    const start = (pageOf(entries) - 1) * PAGE;
    const row = (entry) =>
      el(
        "tr",
        null,
        Object.values(COLUMNS).map((column) => el("td", { class: column.isCount && "count" }, column.draw(entry))),
      );
    fill(body, entries.slice(start, start + PAGE).map(row));
    const range = entries.length > PAGE && `showing ${number(start + 1)} to ${number(start + body.childElementCount)}`;
    fill(status, joined([`${number(entries.length)} of ${counted(data.seams.length, "seam")}`, range].filter(Boolean)));
    [pager.hidden, back.disabled, forward.disabled] = [!range, start === 0, start + PAGE >= entries.length];
    for (const { name, node } of headings)
      node.setAttribute(
        "aria-sort",
        state.sort === name ? "ascending" : state.sort === `-${name}` ? "descending" : "none",
      );
  }
  function filter(name, label, choices) {
    const pairs = choices.map((choice) => (Array.isArray(choice) ? choice : [choice, choice]));
    // An address from another report may name what this one lacks, and must not then read as "All".
    if (state[name] && pairs.every(([value]) => value !== state[name])) pairs.push([state[name], state[name]]);
    const options = [["", "All"], ...pairs].map(([value, text]) =>
      el("option", { value, selected: value === state[name] }, text),
    );
    return el(
      "label",
      null,
      label,
      el("select", { name, change: (event) => change({ [name]: event.target.value }) }, options),
    );
  }
  const components = [...data.components.keys()];
  const step = data.steps[Number(state.step) - 1];
  draw();
  return [
    el("h1", null, "Seams"),
    step &&
      el(
        "p",
        null,
        "Those that wait for this step: ",
        el("b", null, prose(step.text)),
        ". ",
        el("a", { href: "#seams" }, "Show all"),
      ),
    el(
      "div",
      { class: "controls", role: "search" },
      el(
        "label",
        { class: "wide" },
        "Search (press /)",
        el("input", {
          type: "search",
          name: "q",
          value: state.q,
          placeholder: "Seam, field, component or owner",
          input: (event) => change({ q: event.target.value }),
        }),
      ),
      filter("rung", "Rung", [
        ...TOP_DOWN.map((rung) => RUNGS[rung]),
        ["left", "not resolved"],
        ["none", "not on the ladder"],
      ]),
      filter("kind", "Kind", distinct(data.seams.map((seam) => seam.kind))),
      filter("component", "Read by", components.map(nameOf)),
      filter("owner", "Owner", distinct(components.map(ownerOf))),
      filter("show", "Only", [
        ["broken", "with broken reads"],
        ["unknown", "with unknown reads"],
        ["across", "across components"],
      ]),
    ),
    status,
    el(
      "section",
      { class: "card scrolls" },
      el(
        "table",
        { class: "seams" },
        el(
          "thead",
          null,
          el(
            "tr",
            null,
            headings.map(({ node }) => node),
          ),
        ),
        body,
      ),
    ),
    pager,
  ];
}
