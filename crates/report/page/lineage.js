// One field's lineage: drawn from its origins to its last readers, and listed with their code and their owners.
import { counted, distinct, el, gradually, grouped, joined, muted, number, sum } from "./dom.js";
import {
  RUNGS,
  componentAt,
  componentLink,
  data,
  excerpt,
  exposureLine,
  fieldAddress,
  fileAt,
  named,
  ownersAt,
  readExcerpt,
  seamLink,
  shortName,
} from "./estate.js";
import { downstream, upstream } from "./reach.js";

const BOX = { width: 232, height: 56, across: 276, down: 66, letters: 29 };
/** In one column. The list below the drawing has them all. */
const MOST_BOXES = 9;

const fieldNames = ({ seam, fields }) =>
  fields ? [...fields].map((field) => seam.fields[field][0]).join(", ") : "all of its rows";
const placesOf = (stage) => [...stage.reads.map(([place]) => place), ...stage.mentions];

function stageBox(stage, column, isChosen) {
  const { seam, fields } = stage;
  const owners = ownersAt(...seam.writers.map(({ place }) => place));
  const name = seam.kind === "table" ? seam.name.split(/[:.]/).at(-1) : seam.name;
  const where =
    seam.contract === "external"
      ? `external: ${seam.name.split(":")[1].split(".")[0]}`
      : owners.join(", ") || seam.writtenBy.map(shortName).join(", ");
  const kind = `${RUNGS[seam.rung] ?? ""}${isChosen ? " chosen" : ""}`;
  return {
    column,
    kind,
    title: seam.name,
    lines: [name, fieldNames(stage), where],
    href: fieldAddress(seam, fields && [...fields][0]),
    inputs: [],
  };
}

/** A box for each seam on the way, and for each reader at which the way ends. */
function boxes(above, below) {
  const made = new Map(below.map((stage) => [stage, stageBox(stage, stage.depth, stage.depth === 0)]));
  made.set(above[0], made.get(below[0]));
  for (const stage of above.slice(1)) made.set(stage, stageBox(stage, -stage.depth, false));
  for (const stage of below) made.get(stage).inputs.push(...[...stage.before].map((other) => made.get(other)));
  for (const stage of above) for (const other of stage.before) made.get(other).inputs.push(made.get(stage));
  const builders = new Set(below.slice(1).flatMap(({ seam }) => seam.writers.map(({ place }) => fileAt(place))));
  const ends = below.flatMap((stage) => [
    ...placesOf(stage)
      .filter((place) => !builders.has(fileAt(place)))
      .map((place) => ({ stage, place })),
    ...stage.seam.exposures.map((exposure) => ({ stage, exposure })),
  ]);
  // Each file has a box of its own, unless there are too many to draw.
  const pathAt = (place) => data.files[fileAt(place)][0];
  const files = new Set(ends.filter(({ exposure }) => !exposure).map(({ place }) => fileAt(place)));
  const readerOf = ({ place, exposure }) => exposure ?? (files.size < MOST_BOXES ? pathAt(place) : componentAt(place));
  const readers = [...grouped(ends, readerOf).values()].map((own) => {
    const [{ place, exposure }] = own;
    const inputs = [...new Set(own.map(({ stage }) => made.get(stage)))];
    const box = { column: Math.max(...inputs.map(({ column }) => column)) + 1, kind: "reader", inputs };
    if (exposure)
      return { ...box, title: exposure.name, lines: [exposure.name, exposure.kind, exposure.owners.join(", ")] };
    const places = own.map(({ place }) => place);
    const paths = distinct(places.map(pathAt));
    const name = paths.length > 1 ? counted(paths.length, "file") : paths[0].split("/").at(-1);
    return {
      ...box,
      title: paths.join("\n"),
      lines: [name, shortName(componentAt(place)), ownersAt(...places).join(", ")],
    };
  });
  return [...new Set(made.values()), ...readers];
}

/** Each box goes near those that it is joined to. Those that do not fit in their column become one. */
function laidOut(all) {
  const columns = [...grouped(all, ({ column }) => column)].sort(([a], [b]) => a - b).map(([, own]) => own);
  const height = BOX.down * Math.min(MOST_BOXES, Math.max(...columns.map((own) => own.length)));
  const inputs = new Set(all.flatMap((box) => box.inputs));
  const shown = columns.flatMap((own, index) => {
    // A reader, and a box that leads on, say more than a dead end does.
    own.sort((a, b) => Number(b.kind === "reader" || inputs.has(b)) - Number(a.kind === "reader" || inputs.has(a)));
    const hidden = own.length > MOST_BOXES ? own.splice(MOST_BOXES - 1) : [];
    const mean = (box) => sum(box.inputs.map((input) => input.y ?? 0)) / (box.inputs.length || 1);
    own.sort((a, b) => mean(a) - mean(b));
    const title = hidden.map((box) => box.title).join("\n");
    if (hidden.length > 0)
      own.push({
        kind: "more",
        title,
        lines: [`and ${number(hidden.length)} more`],
        inputs: hidden.flatMap((box) => box.inputs),
      });
    const top = (height - own.length * BOX.down) / 2;
    own.forEach((box, row) => Object.assign(box, { x: 2 + index * BOX.across, y: 4 + top + row * BOX.down }));
    for (const box of hidden) Object.assign(box, { x: own.at(-1).x, y: own.at(-1).y });
    return own;
  });
  return { shown, width: (columns.length - 1) * BOX.across + BOX.width + 4, height };
}

function drawing(all) {
  const { shown, width, height } = laidOut(all);
  const wires = (box) => {
    const wire = ({ x, y }) => {
      const [x1, y1, y2] = [x + BOX.width, y + BOX.height / 2, box.y + BOX.height / 2];
      return `M${x1} ${y1}C${x1 + 24} ${y1} ${box.x - 24} ${y2} ${box.x} ${y2}`;
    };
    return distinct(box.inputs.map(wire)).map((d) => el("path", { class: "wire", d }));
  };
  const cut = (text) => ([...text].length > BOX.letters ? `${[...text].slice(0, BOX.letters - 1).join("")}…` : text);
  const draw = ({ x, y, kind, title, lines, href }) =>
    el(
      href ? "svg:a" : "g",
      { href, class: `box ${kind}` },
      el("title", null, [title, ...lines.slice(1)].join("\n")),
      el("rect", { x, y, width: BOX.width, height: BOX.height, rx: kind === "reader" ? 16 : 6 }),
      href && el("rect", { x: x + 4, y: y + 8, width: 3, height: BOX.height - 16, class: "stripe" }),
      lines.map((text, row) =>
        el("text", { x: x + 13, y: y + (lines.length > 1 ? 17 + 16 * row : 33), class: `line${row}` }, cut(text)),
      ),
    );
  const attributes = {
    class: "lineage",
    width,
    height,
    viewBox: `0 0 ${width} ${height}`,
    role: "group",
    "aria-label": "The field’s lineage",
  };
  const frame = el("div", { class: "scrolls" }, el("svg", attributes, shown.map(wires), shown.map(draw)));
  const chosen = shown.find(({ kind }) => kind.endsWith("chosen"));
  requestAnimationFrame(() => (frame.scrollLeft = chosen.x + BOX.width / 2 - frame.clientWidth / 3));
  return frame;
}

function stageList(stage) {
  const team = ([component, places]) => {
    const own = new Set(places);
    const reads = stage.reads.filter(([place]) => own.has(place));
    const mentions = stage.mentions.filter((place) => own.has(place));
    const said = [
      reads.length > 0 && counted(reads.length, "read"),
      mentions.length > 0 && `${counted(mentions.length, "file")} with no field named`,
    ];
    const code = el("div");
    const show = () =>
      code.hasChildNodes() ||
      code.append(...gradually(reads, readExcerpt, 20), ...mentions.map((place) => excerpt(place)));
    const owners = el(
      "span",
      { class: "muted" },
      ` ${named(ownersAt(...places))} · ${said.filter(Boolean).join(", ")}`,
    );
    return el("details", { toggle: show }, el("summary", null, shortName(component), owners), code);
  };
  const teams = [...grouped(placesOf(stage), componentAt)];
  return el(
    "div",
    { class: "stage" },
    el("h3", null, seamLink(stage.seam.index), el("span", { class: "muted" }, " ", fieldNames(stage))),
    teams.map(team),
    stage.seam.exposures.map(exposureLine),
  );
}

/** The same figures as `seamcheck impact` ends with. */
export function reachSummary(below) {
  const exposures = new Set(below.flatMap(({ seam }) => seam.exposures));
  const reads = counted(sum(below.map((stage) => stage.reads.length)), "dependent read");
  const components = counted(new Set(below.flatMap(placesOf).map(componentAt)).size, "component");
  const seams = counted(new Set(below.map(({ seam }) => seam)).size, "seam");
  return `${reads} in ${components}, on ${seams}${exposures.size ? `, and ${counted(exposures.size, "exposure")}` : ""}.`;
}

export function lineage(seam, field) {
  const [above, below] = [upstream(seam, field), downstream(seam, field)];
  const owners = distinct(
    below.flatMap((stage) => [
      ...ownersAt(...new Set(placesOf(stage))),
      ...stage.seam.exposures.flatMap((one) => one.owners),
    ]),
  );
  const origins = above.slice(1).filter((stage) => above.every((other) => !other.before.has(stage)));
  const origin = (stage) => [el("code", null, fieldNames(stage)), " of ", seamLink(stage.seam.index)];
  const doubts = sum(below.map((stage) => stage.doubts.length));
  const open = new Set(
    below.flatMap(({ seam }) => seam.feeds).filter((other) => data.seams[other].contract === "open"),
  );
  const unseen = [
    doubts > 0 && `${counted(doubts, "unknown read")} of these seams`,
    open.size > 0 && `${counted(open.size, "open seam")} built on them`,
    data.blind.length > 0 &&
      el("a", { href: "#blind" }, `${counted(data.blind.length, "place")} whose seams cannot be told`),
  ].filter(Boolean);
  const leads = below.flatMap(({ seam, fields }) => seam.leads.filter(([, , , own]) => fields?.has(own)));
  const leadCount = sum(below.flatMap(({ seam, fields }) => [...(fields ?? [])].map((own) => seam.fields[own][3])));
  const lead = ([place, rank, name]) =>
    excerpt(
      place,
      `${rank} `,
      el("code", null, name),
      " · ",
      componentAt(place) !== null && componentLink(componentAt(place)),
    );
  const listed = below.filter((stage) => placesOf(stage).length + stage.seam.exposures.length > 0);
  return [
    el("h2", null, "Lineage of ", el("code", null, seam.fields[field][0])),
    el("p", { class: "reach" }, reachSummary(below), owners.length > 0 && ` Owners: ${owners.join(", ")}.`),
    origins.length > 0 &&
      el(
        "p",
        null,
        "It comes from ",
        joined(origins.slice(0, 5).map(origin)),
        origins.length > 5 && ` and ${origins.length - 5} more`,
        ".",
      ),
    unseen.length > 0 && muted("There may be more, behind ", joined(unseen), "."),
    drawing(boxes(above, below)),
    gradually(listed, stageList, 12),
    leadCount > 0 && [
      el(
        "h3",
        null,
        counted(leadCount, "lead"),
        el(
          "span",
          { class: "muted" },
          " · mentions that no read explains",
          leads.length < leadCount && `; these are the ${leads.length} likeliest`,
        ),
      ),
      gradually(leads, lead, 6),
    ],
  ];
}
