// Every seam, to search, sort and filter. The choices are kept in the address, so that it can be passed on.
import { address, counted, distinct, el, fill, gradually, joined, number, prose } from "./dom.js";
import {
  RUNGS,
  TOP_DOWN,
  added,
  allRows,
  badge,
  data,
  fieldAddress,
  nameOf,
  seamLink,
  shortName,
  stepLink,
  tierTags,
} from "./estate.js";
import { byRank, hasOwners, stepDetail } from "./programme.js";

const PAGE = 100;
const few = (names) =>
  names.length > 3 ? `${names.slice(0, 2).join(", ")} and ${names.length - 2} more` : names.join(", ");
const readerNames = (rows) => rows.map((row) => shortName(row.component));
const writerNames = (seam) => (seam.contract === "external" ? "outside" : few(seam.writtenBy.map(shortName)));
const ownerNames = (rows) => few(distinct(rows.flatMap((row) => row.owners ?? [])));
/** That of the lowest row, which is the one that holds the seam down. */
function stepOf({ rows, rung, step }) {
  const lowest = rows.filter((row) => row.rung === rung);
  return step ?? (lowest.find((row) => row.counts[1] > 0) ?? lowest[0])?.step ?? null;
}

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
  name: {
    title: "Seam",
    key: ({ seam }) => seam.name,
    draw: ({ seam }) => [seamLink(seam.index), " ", tierTags(seam)],
  },
  rung: { title: "Rung", key: ({ rung }) => rung ?? 3, draw: ({ rung }) => badge(rung) },
  step: {
    title: "Next step",
    key: (entry) => stepOf(entry) ?? data.steps.length,
    draw: (entry) =>
      entry.seam.aside ? el("span", { class: "muted" }, `None: ${entry.seam.aside}`) : stepLink(stepOf(entry)),
  },
  writers: textColumn("Written by", ({ seam }) => writerNames(seam)),
  readers: textColumn("Read by", ({ rows }) => few(readerNames(rows))),
  ...(hasOwners && { owners: textColumn("Owners", ({ rows }) => ownerNames(rows)) }),
  dependents: {
    title: "Dependents",
    isCount: true,
    key: ({ seam }) => seam.dependents ?? -1,
    draw: ({ seam }) => seam.dependents !== null && number(seam.dependents),
  },
  holds: verdictColumn("Hold", 0),
  broken: verdictColumn("Broken", 1),
  unknown: verdictColumn("Unknown", 2),
};

const wordsOf = (state) => (state.q ?? "").toLowerCase().split(/\s+/).filter(Boolean);

function searchText(seam) {
  const components = [...seam.writtenBy, ...seam.readers.map((row) => row.component)];
  const owners = seam.rows.flatMap((row) => row.owners);
  seam.text ??= [seam.name, ...seam.fields.map(([name]) => name), ...components.map(nameOf), ...owners]
    .join("\n")
    .toLowerCase();
  return seam.text;
}

/** The fields that have the last word in their names, where the seam has the others. Exact names come first. */
function foundFields(state, entries) {
  const wanted = wordsOf(state).at(-1);
  const found = [];
  for (const { seam } of wanted?.length > 1 ? entries : [])
    for (const [field, [name]] of seam.fields.entries())
      if (name?.toLowerCase().includes(wanted)) found.push({ seam, field, name });
  const draw = ({ seam, field, name }) =>
    el(
      "a",
      { class: "found", href: fieldAddress(seam, field) },
      el("code", null, name),
      el("span", { class: "muted" }, ` in ${seam.name}`),
    );
  found.sort((a, b) => Number(b.name.length === wanted.length) - Number(a.name.length === wanted.length));
  return (
    found.length > 0 &&
    el(
      "section",
      { class: "card fields" },
      el("h2", null, counted(found.length, "field")),
      gradually(found, draw, 6, 100),
    )
  );
}

/** With an owner or a component chosen, a seam's rung and counts are those of that one's rows. */
function chosen(state) {
  const words = wordsOf(state);
  const step = state.step ? Number(state.step) - 1 : null;
  const isNarrowed = state.owner || state.component || state.show === "across";
  const isOwn = (row) =>
    (!state.owner || row.owners.includes(state.owner)) &&
    (!state.component || nameOf(row.component) === state.component) &&
    (state.show !== "across" || row.crosses);
  const fits = (seam) =>
    (!state.kind || seam.kind === state.kind) &&
    (!state.tier || seam.tiers.includes(data.tiers.indexOf(state.tier))) &&
    (step === null || seam.rows.some((row) => row.step === step && isOwn(row))) &&
    words.every((word) => searchText(seam).includes(word));
  const entries = data.seams.filter(fits).map((seam) => {
    if (!isNarrowed) return { seam, step, rows: seam.readers, rung: seam.rung, counts: seam.counts };
    const rows = seam.rows.filter(isOwn);
    const counts = added(rows.map((row) => row.counts));
    return { seam, step, rows, counts, rung: rows.length ? Math.min(...rows.map((row) => row.rung)) : null };
  });
  const isOnRung = (rung) =>
    !state.rung || state.rung === (RUNGS[rung] ?? "none") || (state.rung === "left" && rung !== null && rung < 2);
  const isShown = ({ counts }) => ({ broken: counts[1] > 0, unknown: counts[2] > 0 })[state.show] ?? true;
  const kept = entries.filter(
    (entry) => (!isNarrowed || entry.rows.length > 0) && isOnRung(entry.rung) && isShown(entry),
  );
  const sort = (state.sort ?? "").replace("-", "");
  // Unsorted, what is broken comes first, and then what matters most.
  if (!Object.hasOwn(COLUMNS, sort))
    return kept.sort((a, b) => Number(b.counts[1] > 0) - Number(a.counts[1] > 0) || byRank(a.seam, b.seam));
  const { key } = COLUMNS[sort];
  const direction = state.sort?.startsWith("-") ? -1 : 1;
  const keyed = kept.map((entry) => [key(entry), entry]);
  return keyed.sort(([a], [b]) => direction * (Number(a > b) - Number(a < b))).map(([, entry]) => entry);
}

export function seamTable(parameters) {
  const state = Object.fromEntries(parameters);
  const [body, fields, status, pager] = [
    el("tbody"),
    el("div"),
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
        Object.entries(COLUMNS).map(([name, column]) =>
          el(
            "td",
            { class: column.isCount ? "count" : `is-${name}`, "data-label": column.title },
            column.draw(entry) || null,
          ),
        ),
      );
    fill(body, entries.slice(start, start + PAGE).map(row));
    fill(fields, foundFields(state, entries));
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
    step && stepDetail(step),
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
      (hasOwners || state.owner) && filter("owner", "Owner", distinct(allRows.flatMap((row) => row.owners))),
      (data.tiers.length > 0 || state.tier) && filter("tier", "Tier", data.tiers),
      filter("show", "Only", [
        ["broken", "with broken reads"],
        ["unknown", "with unknown reads"],
        ["across", "across components"],
      ]),
    ),
    fields,
    status,
    el(
      "section",
      { class: "card scrolls" },
      el(
        "table",
        { class: "seams cards" },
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
