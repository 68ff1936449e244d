// One seam: its fields against its readers, the code behind each, and the mutant that earned each rung.
import { address, counted, el, fill, gradually, grouped, joined, muted, number, prose } from "./dom.js";
import {
  MEANINGS,
  VERDICTS,
  badge,
  componentAt,
  componentLink,
  data,
  excerpt,
  exposureLine,
  findingCard,
  nameOf,
  named,
  ownerLinks,
  ownersAt,
  readExcerpt,
  seamLink,
  shortName,
  stepLink,
  tierTags,
  verdictCounts,
  verdicts,
} from "./estate.js";
import { lineage, reachSummary } from "./lineage.js";
import { downstream } from "./reach.js";

const CONTRACTS = {
  closed: "Its fields are known in full.",
  open: "Its fields are not known in full, so a missing one cannot be told.",
  external: "Nothing in the estate defines or writes it, so its reads are unknown.",
};
const MOST_RELATED = 3;
const ANY_FIELD = "(no field that can be told)";

function fieldDetail(seam, field, below) {
  const [name, place] = seam.fields[field];
  const reader = (row) => {
    const [, reads] = row.cells.find(([own]) => own === field) ?? [];
    const owners = reads && el("span", { class: "muted" }, ` ${named(ownersAt(...reads.map(([place]) => place)))}`);
    return reads && [el("h3", null, `Read by ${nameOf(row.component)}`, owners), gradually(reads, readExcerpt, 4, 100)];
  };
  const readers = seam.readers.map(reader).filter(Boolean);
  const stages = name === null ? [] : downstream(seam, field);
  const isPassedOn = stages.length > 1 || seam.exposures.length > 0;
  const toLineage = el(
    "button",
    { type: "button", class: "plain screen", click: () => below.scrollIntoView() },
    "See its lineage",
  );
  return [
    el("h2", null, el("code", null, name ?? ANY_FIELD)),
    isPassedOn &&
      name !== null &&
      el(
        "p",
        null,
        readers.length ? "It is passed on: " : "It is passed on whole: ",
        reachSummary(stages),
        " ",
        toLineage,
      ),
    place !== null && [el("h3", null, "Named at"), excerpt(place)],
    readers,
    readers.length === 0 && !isPassedOn && muted("No known read depends on it."),
  ];
}

function matrix(seam, wanted) {
  const detail = el("section", { class: "card detail", "aria-live": "polite" });
  const below = el("section", { class: "card flow" });
  const readers = [...seam.readers].sort((a, b) => b.cells.length - a.cells.length);
  const cells = readers.map((row) => new Map(row.cells.map(([field, reads]) => [field, verdicts(reads)])));
  function choose(field) {
    rows.forEach((row, index) => row.querySelector("button").setAttribute("aria-pressed", String(index === field)));
    fill(detail, fieldDetail(seam, field, below));
    below.hidden = seam.fields[field][0] === null;
    fill(below, !below.hidden && lineage(seam, field));
  }
  const isFeeding = seam.fields.some(([, , next]) => next.length > 0);
  const rows = seam.fields.map(([name, place, next], field) => {
    const click = () => {
      history.replaceState(null, "", address("seam", { name: seam.name, field: name }));
      choose(field);
      detail.scrollIntoView({ block: "nearest" });
    };
    const remark =
      name !== null &&
      place === null &&
      seam.contract === "closed" &&
      !/[.[]/.test(name) &&
      el("span", { class: "muted" }, " not in the contract");
    const cell = (own) =>
      el(
        "td",
        null,
        own.has(field)
          ? verdictCounts(own.get(field))
          : el("span", { class: "muted", role: "img", "aria-label": "not read" }, "·"),
      );
    return el(
      "tr",
      { click },
      el("th", { scope: "row" }, el("button", { type: "button", class: "name" }, name ?? ANY_FIELD), remark),
      isFeeding &&
        el(
          "td",
          { class: "muted onward" },
          next.length ? `→ ${counted(new Set(next.map(([to]) => to)).size, "seam")}` : "·",
        ),
      cells.map(cell),
    );
  });
  const having = (verdict) => seam.fields.findIndex((_, field) => cells.some((own) => own.get(field)?.[verdict] > 0));
  const asked = wanted === null ? -1 : seam.fields.findIndex(([name]) => name === wanted);
  const first = [asked, having(1), having(2), having(0), 0].find((field) => field >= 0);
  choose(first);
  const headings = readers.map((row) =>
    el("th", { scope: "col", title: nameOf(row.component) }, shortName(row.component)),
  );
  const legend = VERDICTS.map(({ name, sign }) => el("span", { class: `verdict ${name}` }, `${sign} ${name}`));
  const grid = el(
    "table",
    { class: "matrix" },
    el(
      "thead",
      null,
      el("tr", null, el("th", { scope: "col" }, "Field"), isFeeding && el("th", { scope: "col" }, "Feeds"), headings),
    ),
    el("tbody", null, rows),
  );
  const frame = el("div", { class: "scrolls tall" }, grid);
  requestAnimationFrame(() => (frame.scrollTop = rows[first].offsetTop - frame.clientHeight / 2));
  const sides = el(
    "div",
    { class: readers.length > 2 ? "sides uneven" : "sides" },
    el("section", { class: "card" }, el("h2", null, "Fields and readers"), el("p", { class: "legend" }, legend), frame),
    detail,
  );
  return [sides, below];
}

function mutantCard(mutant) {
  const edit = ({ path, line, before, after }) =>
    el(
      "div",
      { class: "excerpt" },
      el("span", { class: "place" }, before === null ? `${path} (a new file)` : `${path}:${line}`),
      el("pre", null, before !== null && el("del", null, `− ${before}\n`), el("ins", null, `+ ${after}`)),
    );
  return [
    el("p", null, "A trial break, made in memory: ", prose(mutant.change), "."),
    mutant.edits.map(edit),
    mutant.said && excerpt(mutant.said.place, "The check caught it: ", prose(mutant.said.label)),
  ];
}

function readerCard(row, seam) {
  return el(
    "article",
    { class: "card" },
    el(
      "h3",
      null,
      componentLink(row.component),
      " ",
      badge(row.rung),
      el("span", { class: "muted" }, " ", ownerLinks(row.owners)),
      row.rung === 2 &&
        seam.leadCount > 0 &&
        el("span", { class: "muted" }, ` · the seam has ${counted(seam.leadCount, "lead")}`),
    ),
    row.step !== null && el("p", null, el("b", null, "Next: "), stepLink(row.step)),
    row.next !== null && muted("Here: ", prose(data.remarks[row.next])),
    row.gate && el("p", null, "Its rung is from outside the source: ", prose(row.gate), "."),
    row.mutants.map(mutantCard),
  );
}

export function seamView(parameters) {
  const seam = data.seams.find((seam) => seam.name === parameters.get("name"));
  if (!seam)
    return [
      el("h1", null, "This report has no such seam"),
      el(
        "p",
        null,
        el("a", { href: address("seams", { q: parameters.get("name")?.split(/[.:/]/).at(-1) }) }, "Search for it"),
      ),
    ];
  function related(label, indices, link) {
    const line = el("p");
    const show = (count) => {
      const rest =
        count < indices.length &&
        el(
          "button",
          { type: "button", class: "plain", click: () => show(indices.length) },
          `${indices.length - count} more`,
        );
      fill(
        line,
        el("b", null, `${label}: `),
        joined(indices.slice(0, count).map((index) => link(index))),
        rest && [" and ", rest],
      );
    };
    show(indices.length > MOST_RELATED + 1 ? MOST_RELATED : indices.length);
    return indices.length > 0 && line;
  }
  const others = (indices) => indices.filter((index) => index !== seam.index);
  const more = (count, shown) =>
    count > shown.length && el("p", { class: "muted" }, `And ${number(count - shown.length)} more.`);
  const whose = (places, component) => {
    const owners = ownersAt(...places.filter((place) => componentAt(place) === component));
    return owners.length > 0 && ` (${owners.join(", ")})`;
  };
  const findings = data.findings.filter((finding) => finding.seam === seam.index);
  return [
    el("h1", { class: "name" }, seam.name),
    el(
      "p",
      null,
      tierTags(seam),
      badge(seam.rung),
      el(
        "span",
        { class: "muted" },
        " · ",
        seam.aside
          ? `It is ${seam.aside}. `
          : seam.rung === null
            ? "No field of it is read. "
            : `${MEANINGS[seam.rung]}. `,
        CONTRACTS[seam.contract],
        seam.leadCount > 0 && ` It has ${counted(seam.leadCount, "lead")}.`,
      ),
    ),
    related("Written by", seam.writtenBy, (index) => [
      componentLink(index),
      whose(
        seam.writers.map(({ place }) => place),
        index,
      ),
    ]),
    related("Built from", others(seam.sources), seamLink),
    related("Feeds", others(seam.feeds), seamLink),
    related("Named, with no field read, by", [...grouped(seam.mentions, componentAt).keys()], (index) => [
      componentLink(index),
      whose(seam.mentions, index),
    ]),
    seam.exposures.map(exposureLine),
    seam.fields.length > 0 && matrix(seam, parameters.get("field")),
    findings.length > 0 && [el("h2", null, counted(findings.length, "finding")), gradually(findings, findingCard, 10)],
    seam.rows.length > 0 && [el("h2", null, "Each reader’s rung"), seam.rows.map((row) => readerCard(row, seam))],
    seam.writers.length > 0 && [
      el("h2", null, "Writers"),
      el(
        "section",
        { class: "card" },
        seam.writers.map(({ place, open }) => excerpt(place, open && ["open: ", prose(open)])),
        more(seam.writerCount, seam.writers),
      ),
    ],
    seam.leads.length > 0 && [
      el("h2", null, "Leads"),
      el(
        "section",
        { class: "card" },
        el(
          "p",
          { class: "muted" },
          "No read explains these mentions of it or of its fields, so one may be a reader that was missed. The likeliest come first.",
        ),
        seam.leads.map(([place, rank, field]) =>
          excerpt(place, rank, field !== null && [" ", el("code", null, field)]),
        ),
        more(seam.leadCount, seam.leads),
      ),
    ],
  ];
}
