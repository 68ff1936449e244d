// The first screen: where the seams stand, what moved, what is broken, who owns the rest, and what to do next.
import { address, counted, day, el, grouped, joined, number, prose, share, sum } from "./dom.js";
import { MEANINGS, RUNGS, TOP_DOWN, allRows, badge, bar, data, seamLink, stepLink, tally } from "./estate.js";
import { componentTeams, hasOwners, ownerTeams, targetLines } from "./programme.js";
import { lossCount, trend } from "./trend.js";

/** With targets above them, the panels have less room on the slide. */
const MOST_IN_A_PANEL = data.targets.length > 1 ? 3 : 4;
const MOST_TARGETS = 3;

function panel(title, more, ...content) {
  const link = more && el("a", { href: more[0], class: "screen" }, more[1]);
  return el("section", { class: "card panel" }, el("header", null, el("h2", null, title), link), content);
}

const line = (first, ...others) => el("li", null, el("span", { class: "clip" }, first), others);
const lead = (...content) => el("p", { class: "lead" }, content);
const signed = (change) => (change > 0 ? `+${number(change)}` : change < 0 ? `−${number(-change)}` : "±0");

/** The places whose seams cannot be told, by their kind, each kind with its heading. */
export function unseen() {
  const nouns = { "blind spot": "blind spot", unparsed: "unparsed statement" };
  return [...grouped(data.blind, ({ kind }) => kind)].map(([kind, places]) => [
    counted(places.length, nouns[kind]),
    places,
  ]);
}

function standing() {
  const counts = tally(data.seams);
  const [total, across] = [sum(counts), tally(allRows.filter((row) => row.crosses))];
  const tile = (rung) =>
    el(
      "a",
      { class: "tile", href: address("seams", { rung: RUNGS[rung] }) },
      badge(rung),
      el(
        "span",
        { class: "figure" },
        number(counts[rung]),
        el("small", null, ` of ${number(total)} · ${share(counts[rung], total)}`),
      ),
      el("span", { class: "muted" }, MEANINGS[rung]),
    );
  const unread = data.seams.length - total;
  const headline =
    total === 0
      ? "No seam has a reader that could be found"
      : `${number(counts[2])} of ${counted(total, "seam")} ${counts[2] === 1 ? "is" : "are"} resolved`;
  const { holds, broken, unknown, silenced, acknowledged, unreadFiles } = data.summary;
  const aside = (count, what) => count > 0 && `${number(count)} ${what}`;
  const reads = [
    `${number(holds)} hold`,
    `${number(broken)} broken`,
    el("a", { href: "#blind" }, `${number(unknown)} unknown (${share(unknown, holds + broken + unknown)})`),
    aside(silenced, "silenced"),
    aside(acknowledged, "acknowledged"),
  ];
  const unranked = [
    ...unseen().map(([heading]) => heading),
    unreadFiles > 0 && `${counted(unreadFiles, "file")} in languages that are not read`,
  ].filter(Boolean);
  const fact = (name, ...value) => el("span", null, el("b", null, `${name}: `), value);
  return el(
    "section",
    { class: "card standing" },
    el(
      "div",
      { class: "tiles" },
      el(
        "div",
        null,
        el("h1", null, headline),
        el(
          "p",
          { class: "muted" },
          "A seam is a table or a payload that some code writes and other code reads.",
          unread > 0 && [
            " ",
            el("a", { href: address("seams", { rung: "none" }) }, `Another ${number(unread)}`),
            ` ${unread === 1 ? "is" : "are"} not on the ladder.`,
          ],
        ),
      ),
      TOP_DOWN.map(tile),
    ),
    bar(counts),
    el(
      "p",
      { class: "facts" },
      fact(
        "Across components",
        el("a", { href: "#rows" }, `${number(across[2])} of ${counted(sum(across), "row")} resolved`),
      ),
      fact("Reads", joined(reads.filter(Boolean))),
      unranked.length > 0 && fact("On no rung", el("a", { href: "#blind" }, unranked.join(", "))),
    ),
  );
}

/** The falls first. */
export function moves() {
  const kind = ({ from, to }) => (from === null ? "new" : to === null ? "gone" : to > from ? "rose" : "fell");
  const order = ["fell", "rose", "new", "gone"];
  return data.since.moves
    .map((move) => ({ ...move, kind: kind(move) }))
    .sort((a, b) => order.indexOf(a.kind) - order.indexOf(b.kind));
}

export const MOVES = { fell: "▼ fell", rose: "▲ rose", new: "+ new", gone: "− gone" };

function moved() {
  const changes = (before, now) =>
    TOP_DOWN.map((rung) => `${signed(now[rung] - before[rung])} ${RUNGS[rung]}`).join(", ");
  if (!data.since) {
    const [first, last] = [data.trend[0], data.trend.at(-1)];
    const hint = el(
      "p",
      { class: "muted screen" },
      prose("`seamcheck report --since REV` lists each seam that moved since a revision."),
    );
    if (data.trend.length < 2) return panel("What moved", null, lead("No earlier revision was compared."), hint);
    const debts = el("p", null, `Known debts went from ${number(first.debts)} to ${number(last.debts)}.`);
    return panel(`What moved since ${day(first.date)}`, null, lead(changes(first.seams, last.seams)), debts, hint);
  }
  const all = moves();
  const { name, date, contracts, seams } = data.since;
  const item = (move) =>
    line(
      move.seam === null ? move.name : seamLink(move.seam),
      el("span", { class: `move ${move.kind}` }, MOVES[move.kind]),
      badge(move.to ?? move.from),
    );
  return panel(
    `What moved since ${/^[0-9a-f]{40}$/.test(name) ? name.slice(0, 10) : name} (${day(date)})`,
    all.length + contracts.length > 0 && ["#moved", "All changes"],
    lead(
      all.length ? changes(seams, tally(data.seams)) : "No seam changed its rung",
      el("span", { class: "muted" }, ` · ${counted(contracts.length, "contract")} changed`),
    ),
    el("ul", null, all.slice(0, MOST_IN_A_PANEL).map(item)),
  );
}

function whatIsBroken() {
  const count = (test) => data.findings.filter(test).length;
  const { holds, broken, unknown, survived } = data.summary;
  const expired = data.waivers.filter((waiver) => waiver.daysLeft !== null && waiver.daysLeft < 0).length;
  const remarks = [
    survived > 0 && `${counted(survived, "trial break")} went unnoticed`,
    data.losses.length > 0 && el("a", { href: "#waivers" }, `${lossCount(data.losses.length)} against the ledger`),
    expired > 0 && el("a", { href: "#waivers" }, `${counted(expired, "waiver")} expired`),
    data.rulesOff.length > 0 && `switched off: ${data.rulesOff.join(", ")}`,
  ].filter(Boolean);
  const warnings = remarks.length > 0 && el("p", { class: "alarm" }, joined(remarks, "; "));
  if (data.findings.length === 0) {
    const verdict =
      holds + broken === 0
        ? "No read could be decided, so nothing is shown to be right."
        : unknown > 0
          ? "Nothing, among the reads that could be decided."
          : "Nothing.";
    return panel(
      "What is broken",
      null,
      lead(verdict),
      unknown > 0 &&
        el(
          "p",
          { class: "muted" },
          `${counted(unknown, "read")} could not be decided, and may be right or wrong. `,
          el("a", { href: "#blind", class: "screen" }, "See why"),
        ),
      warnings,
    );
  }
  const standings = ["new", "known", "waived"]
    .map((standing) => [standing, count((one) => one.standing === standing)])
    .filter(([, count]) => count > 0);
  const bySeam = [...grouped(data.findings, (finding) => finding.seam)].sort((a, b) => b[1].length - a[1].length);
  const item = ([seam, own]) =>
    line(
      [seam !== null && [seamLink(seam), " "], el("span", { class: "muted" }, prose(own[0].message))],
      el("span", { class: "verdict broken" }, `✕ ${own.length}`),
    );
  return panel(
    "What is broken",
    ["#broken", "All findings"],
    lead(
      `${counted(
        count((one) => one.level === "error"),
        "error",
      )}, ${counted(
        count((one) => one.level === "warning"),
        "warning",
      )}`,
      data.hasLedger &&
        el(
          "span",
          { class: "muted" },
          ` · ${standings.map(([standing, count]) => `${number(count)} ${standing}`).join(", ")}`,
        ),
    ),
    el("ul", null, bySeam.slice(0, MOST_IN_A_PANEL - Number(remarks.length > 0)).map(item)),
    warnings,
  );
}

/** Where no owner is named at all, the components have to stand in. */
function whoOwns() {
  const owing = (hasOwners ? ownerTeams() : componentTeams()).filter((team) => team.left > 0);
  const item = ({ label, counts, link, left }) =>
    line(
      link("left", label),
      bar(counts),
      el("span", { class: "count" }, `${number(left)} left of ${number(sum(counts))}`),
    );
  const summary =
    owing.length === 0
      ? "Nothing is left."
      : `${counted(owing.length, hasOwners ? "owner" : "component")} ${owing.length === 1 ? "has" : "have"} seams left`;
  return panel(
    "Who owns what is left",
    ["#owners", hasOwners ? "All owners" : "All components"],
    lead(summary, !hasOwners && el("span", { class: "muted" }, " · no owners are named")),
    el("ul", null, owing.slice(0, MOST_IN_A_PANEL).map(item)),
  );
}

function whatNext() {
  const item = (step, index) => line(stepLink(index), el("span", { class: "count" }, counted(step.seams.size, "seam")));
  const order = data.tiers.length > 0 ? "The highest tier first" : "The largest gains first";
  const summary = data.steps.length
    ? [order, el("span", { class: "muted" }, " · with the seams that each holds down")]
    : "There is no step left on the ladder.";
  return panel(
    "What to do next",
    data.steps.length > 0 && ["#steps", "All steps"],
    lead(summary),
    el("ul", null, data.steps.slice(0, MOST_IN_A_PANEL).map(item)),
  );
}

function targets() {
  const states = ["late", "open", "met"].map((state) => [
    data.targets.filter((one) => one.state === state).length,
    state,
  ]);
  const said = states.filter(([count]) => count > 0).map((pair) => pair.join(" "));
  const more = data.targets.length > MOST_TARGETS && ["#targets", "All targets"];
  return panel(
    `Targets: ${said.join(", ")}`,
    more,
    el("ul", { class: "targets" }, targetLines().slice(0, MOST_TARGETS)),
  );
}

export function overview() {
  const notes = data.notes.length > 0 && el("p", { class: "notes", role: "note" }, prose(data.notes.join(" · ")));
  return [
    el(
      "div",
      { class: data.targets.length > 0 ? "slide full" : "slide" },
      standing(),
      data.targets.length > 0 && targets(),
      el("div", { class: "panels" }, moved(), whatIsBroken(), whoOwns(), whatNext()),
      notes,
    ),
    trend(),
  ];
}
