// The map: components that write on the left, those that read on the right, and a line for the seams between each pair.
import { address, counted, distinct, el, gradually, grouped, number, sum, table } from "./dom.js";
import {
  RUNGS,
  TOP_DOWN,
  badge,
  bar,
  componentAt,
  data,
  nameOf,
  ownerOf,
  seamLink,
  shortName,
  tally,
  verdictCounts,
} from "./estate.js";

/** More lines than this cannot be told apart. */
const MOST_LINKS = 40;
/** Stands for the writers of external seams. */
const OUTSIDE = -1;
const [NODE_WIDTH, NODE_HEIGHT, PITCH, MAP_WIDTH] = [300, 28, 34, 1200];

const labelOf = (component) => (component === OUTSIDE ? "(outside the estate)" : nameOf(component));
const shortLabel = (component) => (component === OUTSIDE ? labelOf(component) : shortName(component));

/** A task is defined by the code that receives it, so its data flows the other way. */
function allLinks() {
  const flows = data.seams.flatMap((seam) => {
    const writers = seam.contract === "external" || seam.writtenBy.length === 0 ? [OUTSIDE] : seam.writtenBy;
    const isSent = seam.kind === "task" && !seam.name.endsWith("]");
    const flow = (writer, row) => ({
      from: isSent ? row.component : writer,
      to: isSent ? writer : row.component,
      seam,
      row,
    });
    // One that only uses `*` or `count(*)` has no rung, and depends on the seam all the same.
    const isReader = (component) => seam.readers.some((row) => row.component === component);
    const others = distinct(seam.mentions.map(componentAt)).filter(
      (component) => component !== null && !isReader(component),
    );
    const dependents = others.map((component) => ({ component, rung: null, counts: [0, 0, 0] }));
    return (seam.aside ? [] : [...seam.rows, ...dependents]).flatMap((row) =>
      writers.map((writer) => flow(writer, row)),
    );
  });
  const links = [...grouped(flows, ({ from, to }) => `${from} ${to}`).values()].map((own) => {
    const counts = tally(own.map(({ row }) => row));
    return {
      from: own[0].from,
      to: own[0].to,
      flows: own,
      counts,
      rung: counts.findIndex(Boolean),
      broken: sum(own.map(({ row }) => row.counts[1])),
    };
  });
  return links.sort((a, b) => b.flows.length - a.flows.length);
}

const linkAddress = (link) => address("map", { from: labelOf(link.from), to: labelOf(link.to) });

/** Orders two columns so that lines cross little: each node goes to the mean place of its neighbours. */
function untangled(links) {
  let [left, right] = ["from", "to"].map((end) => [...new Set(links.map((link) => link[end]))]);
  const beside = (nodes, end, others, otherEnd) => {
    const places = (node) => links.filter((link) => link[end] === node).map((link) => others.indexOf(link[otherEnd]));
    const means = new Map(nodes.map((node) => [node, sum(places(node)) / places(node).length]));
    return [...nodes].sort((a, b) => means.get(a) - means.get(b));
  };
  for (let round = 0; round < 4; round++) {
    right = beside(right, "to", left, "from");
    left = beside(left, "from", right, "to");
  }
  return [left, right];
}

/** `stages` has the links between each column and the next. */
function diagram(columns, stages, headings) {
  const height = Math.max(
    ...columns.map((column) => Math.max(column.length * PITCH, Math.min(column.length, 6) * 2 * PITCH)),
  );
  const x = (column) => (column * (MAP_WIDTH - NODE_WIDTH - 2)) / (columns.length - 1) + 1;
  const y = (column, node) => 30 + (height * (columns[column].indexOf(node) + 0.5)) / columns[column].length;
  const most = Math.max(...stages.flat().map((link) => link.flows.length));
  const lines = stages.flatMap((links, column) =>
    links.map((link) => {
      const [x1, y1, x2, y2] = [x(column) + NODE_WIDTH, y(column, link.from), x(column + 1), y(column + 1, link.to)];
      const d = `M${x1} ${y1}C${(x1 + x2) / 2} ${y1} ${(x1 + x2) / 2} ${y2} ${x2} ${y2}`;
      const said = `${labelOf(link.from)} → ${labelOf(link.to)}: ${counted(link.flows.length, "seam")}, ${link.rung < 0 ? "with no field named" : `the lowest ${RUNGS[link.rung]}`}${link.broken ? `; ${counted(link.broken, "broken read")}` : ""}`;
      const drawn = el("path", {
        d,
        class: `link ${RUNGS[link.rung] ?? "whole"}`,
        "stroke-width": 1.25 + 4 * Math.sqrt((link.flows.length - 1) / most),
      });
      const cross =
        link.broken > 0 &&
        el("text", { x: (x1 + x2) / 2, y: (y1 + y2) / 2 + 6, class: "cross", "text-anchor": "middle" }, "✕");
      return {
        link,
        column,
        node: el(
          "svg:a",
          { href: linkAddress(link), tabindex: -1 },
          el("title", null, said),
          el("path", { d, class: "target" }),
          drawn,
          cross,
        ),
      };
    }),
  );
  const box = (column) => (component) => {
    const isOwn = (line) =>
      (line.column === column && line.link.from === component) ||
      (line.column === column - 1 && line.link.to === component);
    const dim = (isOn) => () => lines.forEach((line) => line.node.classList.toggle("dim", isOn && !isOwn(line)));
    const [name, top] = [labelOf(component), y(column, component) - NODE_HEIGHT / 2];
    const letters = [...shortLabel(component)];
    const seams = new Set(lines.filter(isOwn).flatMap(({ link }) => link.flows.map(({ seam }) => seam))).size;
    return el(
      "svg:a",
      {
        href: address("map", { at: name }),
        class: "node",
        mouseenter: dim(true),
        mouseleave: dim(false),
        focus: dim(true),
        blur: dim(false),
      },
      el(
        "title",
        null,
        `${name}${component === OUTSIDE ? "" : ` (${ownerOf(component)})`}: ${counted(seams, "seam")} on these lines`,
      ),
      el("rect", { x: x(column), y: top, width: NODE_WIDTH, height: NODE_HEIGHT, rx: 6 }),
      el(
        "text",
        { x: x(column) + 10, y: top + 19 },
        letters.length > 34 ? `…${letters.slice(-33).join("")}` : letters.join(""),
      ),
      el("text", { x: x(column) + NODE_WIDTH - 8, y: top + 19, "text-anchor": "end", class: "muted" }, number(seams)),
    );
  };
  const heading = (text, column) =>
    el("text", { x: x(column) + NODE_WIDTH / 2, y: 16, "text-anchor": "middle", class: "muted" }, text);
  const nodes = columns.map((own, column) => own.map(box(column)));
  return el(
    "div",
    { class: "scrolls" },
    el(
      "svg",
      {
        class: "map",
        viewBox: `0 0 ${MAP_WIDTH} ${height + 32}`,
        role: "group",
        "aria-label": "Components, and the seams between them",
      },
      headings.map(heading),
      lines.map((line) => line.node),
      nodes,
    ),
  );
}

function mapLegend() {
  const sample = (rung) =>
    el(
      "span",
      null,
      el(
        "svg",
        { width: 34, height: 10, "aria-hidden": true },
        el("path", { d: "M0 5H34", class: `link ${RUNGS[rung] ?? "whole"}`, "stroke-width": 3 }),
      ),
      ` ${RUNGS[rung] ?? "no field named"}`,
    );
  return el(
    "p",
    { class: "legend" },
    el("span", { class: "muted" }, "A line is as low as its lowest seam, and thicker for more seams"),
    [...TOP_DOWN, null].map(sample),
    el("span", { class: "verdict broken" }, "✕ broken"),
  );
}

function linkList(links) {
  const draw = (link) =>
    el(
      "div",
      { class: "row" },
      el(
        "a",
        { href: linkAddress(link), class: "clip" },
        link.from === link.to ? `Inside ${shortLabel(link.to)}` : `${shortLabel(link.from)} → ${shortLabel(link.to)}`,
      ),
      link.broken > 0 && el("span", { class: "verdict broken" }, `✕ ${link.broken}`),
      bar(link.counts),
      el("span", { class: "count" }, counted(link.flows.length, "seam")),
    );
  return el("section", { class: "card screen" }, el("h2", null, "Links"), gradually(links, draw, 50));
}

function oneLink(link) {
  const flows = [...link.flows].sort((a, b) => (a.row.rung ?? 3) - (b.row.rung ?? 3));
  const row = ({ seam, row }) => [
    seamLink(seam.index),
    badge(row.rung),
    row.rung === null ? "names no field" : verdictCounts(row.counts),
  ];
  const end = (component) => el("a", { href: address("map", { at: labelOf(component) }) }, labelOf(component));
  return [
    el("h1", null, end(link.from), " → ", end(link.to)),
    el(
      "section",
      { class: "card" },
      el("h2", null, counted(flows.length, "seam")),
      table(["Seam", "Rung", "Reads"], flows.map(row), { class: "cards" }),
    ),
  ];
}

function around(component, links) {
  const across = links.filter((link) => link.from !== link.to);
  const [inward, outward] = [
    across.filter((link) => link.to === component),
    across.filter((link) => link.from === component),
  ];
  const columns = [inward.map((link) => link.from), [component], outward.map((link) => link.to)];
  const name = labelOf(component);
  return [
    el("h1", null, name),
    component !== OUTSIDE &&
      el(
        "p",
        { class: "muted" },
        `${ownerOf(component)} · `,
        el("a", { href: address("seams", { component: name }) }, "The seams that it reads"),
      ),
    el(
      "section",
      { class: "card" },
      inward.length + outward.length > 0
        ? [mapLegend(), diagram(columns, [inward, outward], ["It takes from", "", "It supplies"])]
        : el("p", null, "No seam joins it to another component."),
    ),
    linkList(links.filter((link) => link.from === component || link.to === component)),
  ];
}

export function map(parameters) {
  const links = allLinks();
  const [at, from, to] = ["at", "from", "to"].map((key) => parameters.get(key));
  const everyone = [...data.components.keys(), OUTSIDE];
  const option = (component) =>
    el("option", { value: labelOf(component), selected: labelOf(component) === at }, labelOf(component));
  const chooser = el("select", { name: "at" }, el("option", { value: "" }, "The whole estate"), everyone.map(option));
  const open = (event) => {
    event.preventDefault();
    location.hash = address("map", { at: chooser.value });
  };
  const controls = el(
    "form",
    { class: "controls screen", submit: open },
    el("label", null, "Component", chooser),
    el("button", { type: "submit" }, "Show"),
    (at || from) && el("a", { href: "#map" }, "The whole estate"),
  );
  const link = links.find((link) => labelOf(link.from) === from && labelOf(link.to) === to);
  const component = everyone.find((component) => labelOf(component) === at);
  if (link) return [controls, oneLink(link)];
  if (component !== undefined) return [controls, around(component, links)];
  if (at || from) return [controls, el("h1", null, "This report has no such component or link")];
  const across = links.filter((link) => link.from !== link.to);
  const shown = [...across].sort((a, b) => Number(b.broken > 0) - Number(a.broken > 0)).slice(0, MOST_LINKS);
  const cut =
    shown.length < across.length
      ? `Of ${number(across.length)} links, the ${shown.length} that are broken or largest are drawn. `
      : "";
  return [
    el("h1", null, `${counted(data.components.length, "component")}, ${counted(across.length, "link")} between them`),
    el(
      "p",
      { class: "muted" },
      cut,
      el("span", { class: "screen" }, "Choose a component for all of its links, or a line for its seams."),
    ),
    controls,
    el(
      "section",
      { class: "card" },
      shown.length
        ? [mapLegend(), diagram(untangled(shown), [shown], ["Supplies", "Takes"])]
        : el("p", null, "No seam joins two components."),
    ),
    linkList(links),
  ];
}
