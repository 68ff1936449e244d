// The estate's data, and the small pieces that every view draws it with.
import { address, distinct, el, joined, number, prose } from "./dom.js";

export const data = JSON.parse(document.getElementById("data").textContent);

/** By index, the lowest first. */
export const RUNGS = ["discovered", "instrumented", "resolved"];
export const TOP_DOWN = [2, 1, 0];
export const MEANINGS = [
  "Found, but a break may go unnoticed",
  "A break is caught, but some reads are broken or unknown",
  "A break is proved to be caught, and its reads hold",
];
export const VERDICTS = [
  { name: "holds", sign: "✓" },
  { name: "broken", sign: "✕" },
  { name: "unknown", sign: "?" },
];
export const NO_OWNER = "No owner";

export const ownerOf = (component) => data.components[component]?.owner ?? NO_OWNER;
export const fileAt = (place) => data.places[place][0];
export const componentAt = (place) => data.files[fileAt(place)][2];
/** Those of the files that these places are in. */
export const ownersAt = (...places) => distinct(places.flatMap((place) => data.files[fileAt(place)][3]));
export const named = (owners) => owners.join(", ") || NO_OWNER;
export const nameOf = (component) => data.components[component]?.name ?? "seams.toml";

/** A long name that is a path goes by as few of its last folders as tell it from the others. */
const shortNames = (() => {
  const folders = data.components.map(({ name }) => name.split("/").filter((folder) => folder !== "models"));
  const ending = (own, length) => own.slice(-length).join("/");
  return data.components.map(({ name }, index) => {
    const isUnique = (length) =>
      folders.every((other, at) => at === index || ending(other, length) !== ending(folders[index], length));
    const length = name.length > 24 && [2, 3, 4].find(isUnique);
    return length ? ending(folders[index], length) : name;
  });
})();
export const shortName = (component) => shortNames[component] ?? nameOf(component);

/** How many of these reads hold, are broken and are unknown. */
export const verdicts = (reads) => VERDICTS.map((_, verdict) => reads.filter((read) => read[1] === verdict).length);
export const added = (lists) => VERDICTS.map((_, verdict) => lists.reduce((total, own) => total + own[verdict], 0));

for (const [index, seam] of data.seams.entries()) {
  seam.index = index;
  seam.kind = seam.name.split(":")[0];
  seam.rung = seam.rows.length ? Math.min(...seam.rows.map((row) => row.rung)) : null;
  seam.feeds = [];
  seam.exposures = [];
  for (const row of seam.rows) row.owners = row.owners.map((owner) => owner ?? NO_OWNER);
  for (const row of seam.asideRows) [row.rung, row.next, row.step] = [null, null, null];
  // Every component that reads it, on the ladder or off it.
  seam.readers = [...seam.rows, ...seam.asideRows];
  for (const row of seam.readers) [row.seam, row.counts] = [seam, verdicts(row.cells.flatMap(([, reads]) => reads))];
  seam.counts = added(seam.readers.map((row) => row.counts));
}
for (const seam of data.seams) seam.sources.forEach((source) => data.seams[source].feeds.push(seam.index));
for (const exposure of data.exposures) exposure.seams.forEach((seam) => data.seams[seam].exposures.push(exposure));

export const allRows = data.seams.flatMap((seam) => seam.rows);
for (const step of data.steps) step.seams = new Set();
for (const row of allRows) data.steps[row.step]?.seams.add(row.seam);

/** How many of these seams or rows stand on each rung. */
export const tally = (items) => RUNGS.map((_, rung) => items.filter((item) => item.rung === rung).length);

export function badge(rung) {
  if (rung === null) return el("span", { class: "rung none" }, "not on the ladder");
  return el("span", { class: `rung ${RUNGS[rung]}` }, RUNGS[rung]);
}

export function bar(counts) {
  const label = TOP_DOWN.map((rung) => `${number(counts[rung])} ${RUNGS[rung]}`).join(", ");
  const part = (rung) => counts[rung] > 0 && el("span", { class: RUNGS[rung], style: `flex-grow:${counts[rung]}` });
  return el("div", { class: "bar", role: "img", "aria-label": label, title: label }, TOP_DOWN.map(part));
}

export function verdictCounts(counts) {
  const one = ({ name, sign }, index) =>
    counts[index] > 0 &&
    el(
      "span",
      {
        class: `verdict ${name}`,
        role: "img",
        title: `${counts[index]} ${name}`,
        "aria-label": `${counts[index]} ${name}`,
      },
      `${sign} ${number(counts[index])}`,
    );
  return VERDICTS.map(one);
}

/** A long name breaks after a dot or a slash, if it can. */
export function seamLink(index) {
  const { name } = data.seams[index];
  return el(
    "a",
    { class: "name", href: address("seam", { name }) },
    name.split(/(?<=[./])/).map((part, at) => [at > 0 && el("wbr"), part]),
  );
}
export const fieldAddress = (seam, field) => address("seam", { name: seam.name, field: seam.fields[field]?.[0] });
export const stepLink = (step) =>
  step !== null && el("a", { href: address("seams", { step: step + 1 }) }, prose(data.steps[step].text));
export const tierTags = (seam) => seam.tiers.map((tier) => el("span", { class: "tag tier" }, data.tiers[tier]));
export const ownerLinks = (owners) =>
  joined(owners.map((owner) => el("a", { href: address("seams", { owner }) }, owner)));
export const componentLink = (index) =>
  index === null ? nameOf(index) : el("a", { href: address("map", { at: nameOf(index) }) }, nameOf(index));

/** `path:line`, as a link if the code host is known. */
export function placeLink(index) {
  const [file, line] = data.places[index];
  const [path, inUrl] = data.files[file];
  if (!data.link || inUrl === null) return el("span", { class: "place" }, `${path}:${line}`);
  const parts = { commit: data.commit?.id ?? "HEAD", path: inUrl, line };
  const href = data.link.replace(/\{(commit|path|line)\}/g, (_, part) => parts[part]);
  return el("a", { class: "place", href, rel: "noreferrer" }, `${path}:${line}`);
}

export function excerpt(index, ...remark) {
  const [, , before, marked, after] = data.places[index];
  const code = (before || marked || after) && el("pre", null, before, marked && el("mark", null, marked), after);
  return el(
    "div",
    { class: "excerpt" },
    el("div", null, placeLink(index), " ", el("span", { class: "muted" }, remark)),
    code,
  );
}

export function readExcerpt([place, verdict, remark]) {
  const { name, sign } = VERDICTS[verdict];
  return excerpt(place, el("span", { class: `verdict ${name}` }, `${sign} ${name}`), " ", prose(data.remarks[remark]));
}

export function exposureLine({ kind, name, owners, place }) {
  return el(
    "p",
    null,
    el("span", { class: "tag" }, kind),
    el("b", null, name),
    ` (${named(owners)}) `,
    placeLink(place),
  );
}

export function findingCard(finding) {
  const tags = [finding.standing !== "new" && finding.standing, finding.recent && `new since ${data.since.name}`];
  return el(
    "article",
    { class: "card finding" },
    el(
      "h3",
      null,
      el("span", { class: `tag ${finding.level}` }, finding.level),
      tags.map((tag) => tag && el("span", { class: "tag" }, tag)),
      prose(finding.message),
    ),
    el(
      "p",
      { class: "muted" },
      finding.seam !== null && [seamLink(finding.seam), " · "],
      componentLink(finding.component),
      ` · ${named(ownersAt(finding.place))} · ${finding.rule}`,
    ),
    excerpt(finding.place),
    finding.related.map(({ place, label }) => excerpt(place, prose(label))),
    finding.grounds.length > 0 && el("p", null, "Grounds: ", prose(finding.grounds.join("; "))),
    finding.help && el("p", null, "Help: ", prose(finding.help)),
  );
}
