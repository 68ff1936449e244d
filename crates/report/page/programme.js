// The targets, the owners and the steps: what a lead steers by.
import { address, card, counted, day, el, gradually, grouped, muted, number, share, sum, table } from "./dom.js";
import {
  NO_OWNER,
  RUNGS,
  TOP_DOWN,
  allRows,
  badge,
  bar,
  componentLink,
  data,
  nameOf,
  ownerLinks,
  placeLink,
  seamLink,
  shortName,
  stepLink,
  tally,
  tierTags,
} from "./estate.js";

const STATES = { late: "tag error", open: "tag", met: "tag met" };

export const hasOwners = allRows.some((row) => row.owners.some((owner) => owner !== NO_OWNER));

/** The highest tier first, and then what most depends on. */
export const byRank = (a, b) =>
  (a.tiers[0] ?? data.tiers.length) - (b.tiers[0] ?? data.tiers.length) || (b.dependents ?? -1) - (a.dependents ?? -1);

/** Each team with its seams on each rung, those with the most left first. */
function teamsBy(parameter, namesOf) {
  const pairs = allRows.flatMap((row) => namesOf(row).map((name) => ({ name, row })));
  const all = [...grouped(pairs, ({ name }) => name)].map(([name, own]) => {
    const rows = own.map(({ row }) => row);
    const seams = [...grouped(rows, (row) => row.seam).values()];
    const counts = tally(seams.map((rows) => ({ rung: Math.min(...rows.map((row) => row.rung)) })));
    const link = (rung, text) => el("a", { href: address("seams", { [parameter]: name, rung }) }, text);
    const label = parameter === "owner" ? name : shortName(rows[0].component);
    return { label, rows, counts, link, left: counts[0] + counts[1] };
  });
  return all.sort((a, b) => b.left - a.left);
}
export const ownerTeams = () => teamsBy("owner", (row) => row.owners);
export const componentTeams = () => teamsBy("component", (row) => [nameOf(row.component)]);

function rowsOf({ tier, owner }) {
  const isOwn = (row) => owner === null || row.owners.some((own) => own.toLowerCase() === owner.toLowerCase());
  return allRows.filter((row) => isOwn(row) && (tier === null || row.seam.tiers.includes(data.tiers.indexOf(tier))));
}

function goal({ tier, owner, share, rung, by }) {
  const whose = [tier, owner].filter(Boolean).join(", ") || "Every row";
  return [el("b", null, whose), `: ${Math.round(share * 1e4) / 100}% ${rung}`, by && ` by ${day(by)}`];
}

/** The late ones first, and then those that are due soonest. */
export function targetLines() {
  const order = (target) => Object.keys(STATES).indexOf(target.state);
  const line = ([index, target]) => {
    const { rows, reached, lacking, state, daysLeft } = target;
    const time =
      state === "late" ? `${counted(-daysLeft, "day")} over` : daysLeft !== null && `${counted(daysLeft, "day")} left`;
    const remarks = state === "met" ? [] : [rows === 0 ? "it has no row" : `${number(lacking)} to go`, time];
    return el(
      "li",
      null,
      el("span", { class: "clip" }, el("span", { class: STATES[state] }, state), goal(target)),
      el("span", { class: "muted" }, remarks.filter(Boolean).join(" · ")),
      el(
        "div",
        { class: "progress", role: "img", "aria-label": `${share(reached, rows)} reached` },
        el("span", { class: state, style: `width:${(100 * reached) / (rows || 1)}%` }),
        el("b", { style: `left:${100 * target.share}%`, title: "The target" }),
      ),
      el(
        "a",
        { class: "count", href: address("rows", { target: index + 1 }) },
        `${number(reached)} of ${counted(rows, "row")}`,
      ),
    );
  };
  const sooner = ([, a], [, b]) => order(a) - order(b) || (a.daysLeft ?? 1e9) - (b.daysLeft ?? 1e9);
  return [...data.targets.entries()].sort(sooner).map(line);
}

export function targetList() {
  return [
    el("h1", null, counted(data.targets.length, "target")),
    muted("A row is one component’s reading of one seam. Targets are set in seams.toml."),
    data.targets.length > 0 && el("section", { class: "card panel" }, el("ul", null, targetLines())),
  ];
}

/** Those of a target, or else those that cross from one component to another. What is left to do comes first. */
export function rowList(parameters) {
  const target = data.targets[Number(parameters.get("target")) - 1];
  const rows = target ? rowsOf(target) : allRows.filter((row) => row.crosses);
  const top = RUNGS.indexOf(target?.rung ?? "resolved");
  const draw = (row) =>
    el(
      "div",
      { class: "row wraps" },
      el("span", null, seamLink(row.seam.index), " ", tierTags(row.seam)),
      el("span", null, componentLink(row.component), hasOwners && [" · ", ownerLinks(row.owners)]),
      badge(row.rung),
      el("span", null, stepLink(row.step)),
    );
  const part = (heading, own) =>
    own.length > 0 &&
    card(
      el("h2", null, `${number(own.length)} ${heading}`),
      gradually(
        own.sort((a, b) => byRank(a.seam, b.seam)),
        draw,
      ),
    );
  return [
    el("h1", null, counted(rows.length, "row"), !target && " across components"),
    target && el("p", null, goal(target)),
    part(
      `below ${RUNGS[top]}`,
      rows.filter((row) => row.rung < top),
    ),
    part(
      top === 2 ? RUNGS[top] : `${RUNGS[top]} or above`,
      rows.filter((row) => row.rung >= top),
    ),
  ];
}

export function ownerList() {
  const row = ({ label, counts, link, left }) => [
    link(null, label),
    bar(counts),
    ...TOP_DOWN.map((rung) => link(RUNGS[rung], number(counts[rung]))),
    link("left", number(left)),
    link(null, number(sum(counts))),
  ];
  const list = (heading, teams) =>
    card(
      el("h2", null, counted(teams.length, heading.toLowerCase())),
      table([heading, "Ladder", "#Resolved", "#Instrumented", "#Discovered", "#Left", "#Seams"], teams.map(row), {
        class: "cards",
      }),
    );
  return [
    el("h1", null, "Owners"),
    muted(
      hasOwners
        ? "The seams that each one’s files read. A seam that two own counts for both. "
        : "No owner is named, so the components stand in. ",
      "Owners come from seams.toml, else from dbt’s metadata and CODEOWNERS.",
    ),
    hasOwners && list("Owner", ownerTeams()),
    list("Component", componentTeams()),
  ];
}

export function stepDetail(step) {
  return [
    step.place !== null && el("div", null, placeLink(step.place)),
    el("pre", { class: "how screen" }, step.how.join("\n")),
  ];
}

export function stepList() {
  const draw = (index) => {
    const step = data.steps[index];
    const owners = new Set(
      [...step.seams].flatMap((seam) => seam.rows.filter((row) => row.step === index).flatMap((row) => row.owners)),
    );
    return el(
      "div",
      { class: "row" },
      el(
        "div",
        null,
        stepLink(index),
        hasOwners && el("span", { class: "muted" }, ` ${[...owners].sort().join(", ")}`),
        stepDetail(step),
      ),
      el("span", { class: "count" }, counted(step.seams.size, "seam")),
    );
  };
  return [
    el("h1", null, counted(data.steps.length, "step")),
    muted("Each with the seams that wait for it. To take one may bring another obstacle to light."),
    card(gradually([...data.steps.keys()], draw, 50)),
  ];
}
