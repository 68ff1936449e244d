// The frame around the views, and the address that chooses one.
import { day, el, fill, number } from "./dom.js";
import { data } from "./estate.js";
import { blindList, findingList, moveList, waiverList } from "./lists.js";
import { map } from "./map.js";
import { overview } from "./overview.js";
import { ownerList, rowList, stepList, targetList } from "./programme.js";
import { seamView } from "./seam.js";
import { seamTable } from "./table.js";

const VIEWS = [
  { name: "overview", draw: overview, label: "Overview" },
  { name: "map", draw: map, label: "Map" },
  { name: "seams", draw: seamTable, label: "Seams", count: data.seams.length },
  { name: "owners", draw: ownerList, label: "Owners" },
  { name: "broken", draw: findingList, label: "Broken", count: data.findings.length },
  { name: "blind", draw: blindList, label: "Blind spots", count: data.blind.length },
  { name: "waivers", draw: waiverList, label: "Waivers", count: data.waivers.length },
  { name: "seam", draw: seamView, under: "seams" },
  { name: "moved", draw: moveList, under: "overview" },
  { name: "targets", draw: targetList, under: "overview" },
  { name: "rows", draw: rowList, under: "overview" },
  { name: "steps", draw: stepList, under: "overview" },
];

const content = el("main", { tabindex: -1 });
const tabs = VIEWS.filter((view) => view.label).map(({ name, label, count }) =>
  el("a", { href: `#${name}` }, label, count !== undefined && el("small", null, ` ${number(count)}`)),
);

function show() {
  const [, name, query] = /^#?([^?]*)\??(.*)$/s.exec(location.hash);
  const view = VIEWS.find((view) => view.name === name) ?? VIEWS[0];
  fill(content, view.draw(new URLSearchParams(query)));
  for (const tab of tabs)
    tab.setAttribute("aria-current", tab.hash === `#${view.under ?? view.name}` ? "page" : "false");
  document.title = `${data.title}: ${content.querySelector("h1").textContent}`;
}

const THEME = "seamcheck-theme";

function withStorage(use) {
  try {
    use(localStorage);
  } catch {
    // A code host shows artifacts in a sandbox, which has no storage. The theme then lasts until a reload.
  }
}

function switchTheme() {
  const root = document.documentElement;
  const isDark = root.dataset.theme
    ? root.dataset.theme === "dark"
    : matchMedia("(prefers-color-scheme: dark)").matches;
  root.dataset.theme = isDark ? "light" : "dark";
  withStorage((storage) => storage.setItem(THEME, root.dataset.theme));
}

withStorage((storage) => storage.getItem(THEME) && (document.documentElement.dataset.theme = storage.getItem(THEME)));

document.body.append(
  el("button", { type: "button", class: "skip", click: () => content.focus() }, "Skip to the content"),
  el(
    "header",
    { class: "top" },
    el(
      "div",
      { class: "title" },
      el("b", null, data.title),
      data.commit && el("span", { class: "muted" }, ` ${day(data.commit.date)} · ${data.commit.id.slice(0, 10)}`),
    ),
    el("nav", { "aria-label": "Views" }, tabs),
    el("button", { type: "button", class: "screen", click: switchTheme }, "Light / dark"),
  ),
  content,
  el(
    "footer",
    { class: "muted screen" },
    `Made by seamcheck ${data.version} from the source of ${number(data.summary.files)} files.`,
  ),
);

addEventListener("hashchange", () => {
  show();
  scrollTo(0, 0);
  content.focus({ preventScroll: true });
});

addEventListener("keydown", (event) => {
  if (
    event.key !== "/" ||
    event.ctrlKey ||
    event.metaKey ||
    event.altKey ||
    document.activeElement?.matches("input, select")
  )
    return;
  event.preventDefault();
  if (!content.querySelector("input")) {
    history.pushState(null, "", "#seams");
    show();
  }
  content.querySelector("input").focus();
});

show();
