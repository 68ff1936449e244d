// What a change to a field reaches, and what the field is made from. `seamcheck impact` follows the same steps.
import { data } from "./estate.js";

const UNKNOWN = 2;
const isWithin = (inner, outer) => inner === outer || (inner.startsWith(outer) && ".[".includes(inner[outer.length]));

/** A field, and those that are nested in it. */
function withNested(seam, field) {
  const key = (name) => (seam.kind === "table" ? name.toLowerCase() : name);
  const wanted = key(seam.fields[field][0]);
  return [...seam.fields.keys()].filter(
    (at) => seam.fields[at][0] !== null && isWithin(key(seam.fields[at][0]), wanted),
  );
}

/**
 * Breadth first. A stage is a seam with some of its `fields`, or with `null` all of its rows. `before` has the stages
 * that lead to it in one step.
 */
function walk(start, field, stepsFrom) {
  const [stages, seen, pending] = [new Map(), new Set(), [[start.index, field, null]]];
  for (const [index, own, from] of pending) {
    const [seam, key] = [data.seams[index], `${index} ${own === null}`];
    if (!stages.has(key))
      stages.set(key, {
        seam,
        fields: own === null ? null : new Set(),
        depth: from ? from.depth + 1 : 0,
        before: new Set(),
      });
    const stage = stages.get(key);
    if (from && from !== stage) stage.before.add(from);
    if (seen.has(`${index} ${own}`)) continue;
    seen.add(`${index} ${own}`);
    stage.fields?.add(own);
    for (const [to, next] of stepsFrom(seam, own)) pending.push([to, next, stage]);
  }
  return [...stages.values()];
}

/** The nearest first, each with its reads, and with the places that name it and read no field. */
export function downstream(start, field) {
  const stages = walk(start, field, (seam, own) => (own === null ? seam.next : seam.fields[own][2]));
  for (const stage of stages) {
    const { seam } = stage;
    const fields = stage.fields && new Set([...stage.fields].flatMap((own) => withNested(seam, own)));
    [stage.reads, stage.doubts] = [[], []];
    for (const [own, reads] of seam.readers.flatMap((row) => row.cells)) {
      const isNameless = seam.fields[own][0] === null;
      if (isNameless || !fields || fields.has(own))
        for (const read of reads) (isNameless && read[1] === UNKNOWN ? stage.doubts : stage.reads).push(read);
    }
    stage.mentions = fields ? [] : seam.mentions;
  }
  return stages;
}

let inputs;

/** The field itself first, and then those that its values come from. */
export function upstream(start, field) {
  if (!inputs) {
    inputs = new Map();
    for (const seam of data.seams)
      for (const [own, [, , next]] of seam.fields.entries())
        for (const [to, made] of next.filter(([, made]) => made !== null)) {
          if (!inputs.has(`${to} ${made}`)) inputs.set(`${to} ${made}`, []);
          inputs.get(`${to} ${made}`).push([seam.index, own]);
        }
  }
  return walk(start, field, (seam, own) => inputs.get(`${seam.index} ${own}`) ?? []);
}
