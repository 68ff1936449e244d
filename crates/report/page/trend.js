// The ledger's history, as a chart and as a table.
import { counted, day, el, number, prose, sum, table } from "./dom.js";
import { RUNGS, TOP_DOWN, badge, data } from "./estate.js";

export const lossCount = (count) => `${number(count)} ${count === 1 ? "loss" : "losses"}`;
/** The last point has no commit: it is what the sources show, whatever the ledger has. */
const dayOf = (point) => (point.commit === null ? "Today’s sources" : day(point.date));

function trendChart(points) {
  const [width, height, left, top, bottom] = [1200, 300, 48, 32, 52];
  const most = Math.max(1, ...points.map((point) => sum(point.seams)));
  const unit = 10 ** Math.floor(Math.log10(Math.max(1, most / 4)));
  const tick = [1, 2, 5, 10].map((factor) => factor * unit).find((step) => most / step <= 5);
  const ceiling = Math.ceil(most / tick) * tick;
  const y = (count) => height - bottom - ((height - bottom - top) * count) / ceiling;
  const slot = (width - left) / points.length;
  const thickness = Math.min(120, slot * 0.72);
  const every = Math.ceil(100 / slot);
  const gridLine = (_, index) => [
    el("line", { class: "grid", x1: left, x2: width, y1: y(index * tick), y2: y(index * tick) }),
    el("text", { x: left - 8, y: y(index * tick) + 4, "text-anchor": "end" }, number(index * tick)),
  ];
  const column = (point, index) => {
    const middle = left + slot * (index + 0.5);
    const part = (rung) => {
      const below = sum(point.seams.slice(rung + 1));
      const box = {
        x: middle - thickness / 2,
        width: thickness,
        y: y(below + point.seams[rung]),
        height: y(0) - y(point.seams[rung]),
      };
      return el("rect", { ...box, class: RUNGS[rung] });
    };
    const label = (text, down, kind) =>
      el(
        "text",
        { x: Math.min(Math.max(middle, 60), width - 48), y: y(0) + down, "text-anchor": "middle", class: kind },
        text,
      );
    const marks = [
      point.waivers > 0 && [slot > 70 ? `◆ ${counted(point.waivers, "waiver")}` : "◆", "waived"],
      point.losses > 0 && [`▼ ${lossCount(point.losses)}`, "lost"],
    ].filter(Boolean);
    const said = TOP_DOWN.map((rung) => `${point.seams[rung]} ${RUNGS[rung]}`).join(", ");
    const isLabelled = (points.length - 1 - index) % every === 0;
    return el(
      "g",
      null,
      el("title", null, `${dayOf(point)}: ${said}`),
      TOP_DOWN.map(part),
      marks.map(([text, kind], row) => label(text, y(sum(point.seams)) - y(0) - 6 - 14 * row, kind)),
      isLabelled && [label(dayOf(point), 20), label(`debts: ${number(point.debts)}`, 38)],
    );
  };
  const hatching = el(
    "pattern",
    { id: "hatching", width: 6, height: 6, patternUnits: "userSpaceOnUse", patternTransform: "rotate(45)" },
    el("rect", { width: 6, height: 6, class: "light" }),
    el("rect", { width: 3, height: 6, class: "dark" }),
  );
  return el(
    "svg",
    {
      class: "chart",
      viewBox: `0 0 ${width} ${height}`,
      role: "img",
      "aria-label": "Seams on each rung at each change to the ledger. The table below has the figures.",
    },
    el("defs", null, hatching),
    Array.from({ length: ceiling / tick + 1 }, gridLine),
    points.map(column),
  );
}

export function trend() {
  const heading = el("h2", null, "Trend");
  if (data.trend.length === 0) {
    const why = "There is no ledger yet. `seamcheck record` starts one, and each commit of it adds a point here.";
    return el("section", { class: "card trend empty" }, heading, el("p", { class: "muted" }, prose(why)));
  }
  const row = (point) => [
    dayOf(point),
    point.commit && el("code", null, point.commit.slice(0, 10)),
    ...TOP_DOWN.map((rung) => number(point.seams[rung])),
    number(point.debts),
    number(point.waivers),
    point.losses !== undefined && number(point.losses),
  ];
  return el(
    "section",
    { class: "card trend" },
    heading,
    el(
      "p",
      { class: "legend" },
      el("span", { class: "muted" }, "Seams on each rung, at each change to the ledger. A waived loss counts as lost."),
      TOP_DOWN.map(badge),
      data.trend.some((point) => point.waivers > 0) && el("span", { class: "waived" }, "◆ waivers"),
    ),
    el("div", { class: "scrolls" }, trendChart(data.trend)),
    el(
      "details",
      null,
      el("summary", null, "The figures"),
      table(
        ["Date", "Commit", "#Resolved", "#Instrumented", "#Discovered", "#Debts", "#Waivers", "#Losses"],
        data.trend.map(row).reverse(),
      ),
    ),
  );
}
