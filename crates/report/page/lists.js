// The views that are plain lists: findings, blind spots, waivers and moves.
import { address, card, counted, day, el, gradually, muted, number, prose, table } from "./dom.js";
import { badge, componentLink, data, excerpt, findingCard, named, ownersAt, seamLink } from "./estate.js";
import { MOVES, moves, unseen } from "./overview.js";
import { lossCount } from "./trend.js";

export function findingList() {
  const { unknown, silenced } = data.summary;
  const rank = (finding) => 2 * Number(finding.standing !== "new") + Number(finding.level !== "error");
  return [
    el("h1", null, counted(data.findings.length, "finding")),
    muted(
      "A read is listed here only if the source makes its break certain. ",
      unknown > 0 && [el("a", { href: "#blind" }, `${counted(unknown, "read")} could not be decided`), ". "],
      silenced > 0 && `Ignore comments silence ${number(silenced)} more.`,
    ),
    gradually(
      [...data.findings].sort((a, b) => rank(a) - rank(b)),
      findingCard,
      50,
    ),
  ];
}

export function blindList() {
  const { unknown, acknowledged, fieldsProved, fieldsRead, unreadFiles } = data.summary;
  const cause = ({ name, phrase, advice, count }) => [
    el("span", { class: "tag" }, name),
    number(count),
    phrase,
    prose(advice),
  ];
  const spot = (one) =>
    el(
      "div",
      { class: "spot" },
      el(
        "p",
        null,
        el("span", { class: "tag" }, one.kind),
        prose(one.reason),
        el(
          "span",
          { class: "muted" },
          " · ",
          componentLink(one.component),
          ` · ${named(ownersAt(one.place))}`,
          one.excuse && ` · acknowledged: ${one.excuse}`,
        ),
      ),
      excerpt(one.place),
    );
  return [
    el("h1", null, "What could not be told"),
    muted(
      `Nothing on this page is known to be right or wrong. Trial breaks proved ${number(fieldsProved)} of the ${counted(fieldsRead, "field")} that are read.`,
    ),
    card(
      el(
        "h2",
        null,
        counted(unknown, "unknown read"),
        acknowledged > 0 && `, and ${number(acknowledged)} acknowledged`,
      ),
      unknown > 0 && [
        table(
          ["Cause", "#Reads", "Meaning", "What would settle it"],
          [...data.causes].sort((a, b) => b.count - a.count).map(cause),
          { class: "cards" },
        ),
        el(
          "p",
          { class: "screen" },
          el("a", { href: address("seams", { show: "unknown", sort: "-unknown" }) }, "The seams that have them"),
        ),
      ],
    ),
    el("h2", null, `${counted(data.blind.length, "place")} whose seams cannot be told`),
    muted("Any seam may be read there, and such a reader is on no rung."),
    unseen().map(([heading, places]) => card(el("h2", null, heading), gradually(places, spot, 50))),
    unreadFiles > 0 &&
      card(
        el("h2", null, `${counted(unreadFiles, "file")} in languages that are not read`),
        muted("They are only searched. What they mention is among the leads on each seam’s page."),
      ),
  ];
}

export function waiverList() {
  const expiry = ({ expires, daysLeft }) => {
    if (expires === null) return "No expiry";
    return [
      day(expires),
      " ",
      el(
        "span",
        { class: daysLeft < 0 ? "tag error" : daysLeft < 14 ? "tag warning" : "tag" },
        daysLeft < 0 ? "expired" : `${counted(daysLeft, "day")} left`,
      ),
    ];
  };
  const row = (waiver) => [
    prose(waiver.title),
    waiver.component ?? "seams.toml",
    waiver.reason,
    waiver.by,
    expiry(waiver),
  ];
  const loss = ({ title, component, remedy, place }) =>
    el(
      "div",
      { class: "spot" },
      el("p", null, el("b", null, prose(title)), el("span", { class: "muted" }, ` · ${component ?? "seams.toml"}`)),
      place !== null && excerpt(place),
      el("p", null, "Remedy: ", prose(remedy)),
    );
  return [
    el("h1", null, counted(data.waivers.length, "waiver")),
    muted(
      "A waiver lets one loss past the gate. ",
      data.waivers.length > 0 && `Expiry is as of ${day(data.waivers[0].asOf)}.`,
      !data.hasLedger && "This estate has no ledger, so it has no gate yet.",
    ),
    data.waivers.length > 0 &&
      card(
        table(["Loss", "Component", "Reason", "Approved by", "Last day"], data.waivers.map(row), { class: "cards" }),
      ),
    data.losses.length > 0 && [
      el("h2", null, lossCount(data.losses.length), " that no waiver covers"),
      card(gradually(data.losses, loss, 50)),
    ],
  ];
}

export function moveList() {
  if (!data.since) return [el("h1", null, "No earlier revision was compared")];
  const { name, date, contracts, broken, gone } = data.since;
  const called = (one) => el("span", { class: "clip" }, one.seam === null ? one.name : seamLink(one.seam));
  const move = (one) =>
    el(
      "div",
      { class: "row" },
      called(one),
      el("span", { class: `move ${one.kind}` }, MOVES[one.kind]),
      badge(one.from),
      "→",
      badge(one.to),
    );
  const contract = (one) => el("p", null, called(one), ": ", prose(one.what));
  return [
    el("h1", null, `Since ${name} (${day(date)})`),
    muted(el("a", { href: "#broken" }, counted(broken, "new finding")), `, and ${number(gone)} gone.`),
    card(el("h2", null, `${counted(data.since.moves.length, "seam")} moved`), gradually(moves(), move)),
    card(el("h2", null, `${counted(contracts.length, "contract")} changed`), gradually(contracts, contract)),
  ];
}
