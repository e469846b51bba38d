/** What tells a row from the others may lie inside a cell: in an object of metadata, or in a chat's messages. */
import { isObject, isObjectKeyword } from "effect/Predicate";
import { areBlocks, readBlock } from "../blocks.ts";
import { foldName, listStrings } from "../cells.ts";
import { isKeyName, listColumns } from "../columns.ts";
import { refuse } from "../decoding.ts";
import type { TableRow, TextTable } from "../texts.ts";

/** These describe the row itself. The id in a `response` or a `publisher` is that of something else. */
const ownObjects = "meta metadata meta_data info doc document article example sample instance item record".split(" ");

/** Each value under its path, as in `meta.id`, which is how pandas names a nested value too. */
function listLeaves(object: object, prefix = ""): [string, unknown][] {
  return Object.entries(object).flatMap(([written, value]): [string, unknown][] => {
    const path = prefix + foldName(written);
    const isBranch = isObject(value) && !ArrayBuffer.isView(value) && !(value instanceof Date);
    return isBranch ? listLeaves(value, `${path}.`) : [[path, value]];
  });
}

/** Makes `meta: {id}` the column `id`, unless the row has one. */
export function liftKeys(row: TableRow): TableRow {
  const inner = listLeaves(row.values).flatMap(([path, value]) => {
    const [name, holder] = path.split(".").reverse();
    return ownObjects.includes(holder) && isKeyName(name) ? [[name, value]] : [];
  });
  return inner.length === 0 ? row : { ...row, values: { ...Object.fromEntries(inner), ...row.values } };
}

const printedField = /["'](\w+)["']: *(?:"([^"]*)"|'([^']*)'|([\w.+-]+))/g;

/** A batch of one is its item, and an object that was saved as JSON or as Python prints it has fields too. */
function unwrapLeaf([path, value]: [string, unknown]): [string, unknown][] {
  if (Array.isArray(value) && value.length === 1) return [[path, value[0]]];
  if (typeof value !== "string" || !value.startsWith("{") || !value.endsWith("}")) return [[path, value]];
  return Array.from(value.matchAll(printedField), ([, name, ...forms]) => [
    `${path}.${foldName(name)}`,
    forms.join(""),
  ]);
}

export const flattenRow = (row: TableRow): TableRow => ({
  ...row,
  values: { ...row.values, ...Object.fromEntries(listLeaves(row.values).flatMap(unwrapLeaf)) },
});

/** The value at a path of folded names and list positions, and all that is left without it. */
function takeValue(holder: unknown, [step, ...steps]: readonly string[]): [value: unknown, rest: unknown] {
  if (step === undefined) return [holder, null];
  const entry = isObjectKeyword(holder) && Object.entries(holder).find(([name]) => foldName(name) === step);
  if (!entry) return [undefined, holder];
  const [value, rest] = takeValue(entry[1], steps);
  return [value, Array.isArray(holder) ? holder.with(Number(step), rest) : { ...holder, [entry[0]]: rest }];
}

/** A position in a list of blocks misses text where only some answers open with thinking, or are cut at citations. */
function checkBlocks({ rows }: TextTable, steps: readonly string[], columnFlag: string): void {
  for (const [depth, step] of steps.entries()) {
    if (!/^\d+$/.test(step)) continue;
    const list = steps.slice(0, depth);
    const answered = rows.flatMap((row) => {
      const [blocks] = takeValue(row.values, list);
      const places = areBlocks(blocks) ? blocks.flatMap((block, at) => (readBlock(block)?.trim() ? at : [])) : [];
      return places.length > 0 ? [{ ...row, places: places.join() }] : [];
    });
    const [first] = answered;
    const other = answered.find(({ places }) => places !== first.places);
    if (!other) continue;
    const cause = `its text is not in the same blocks as that of ${first.file.name}, ${first.place}, as when only some answers open with thinking, so "${steps.join(".")}" would miss text`;
    throw refuse(other.file, other.place, `${cause}. Read all text blocks with ${columnFlag}${list.join(".")}.`);
  }
}

/** Moves the values at a path such as `choices.0.text` into a column of that name, if any row has one. */
export function liftPath(table: TextTable, written: string, columnFlag: string): TextTable {
  const path = foldName(written);
  if (table.columns.includes(path)) return table;
  const steps = path.split(".");
  checkBlocks(table, steps, columnFlag);
  const taken = table.rows.map(({ values }) => takeValue(values, steps));
  if (taken.every(([value]) => value === undefined)) return table;
  const rows = taken.map(([value, rest], at) => ({
    ...table.rows[at],
    values: { ...(rest as object), [path]: value },
  }));
  return { ...table, rows, columns: [...table.columns, path] };
}

export function liftAllKeys<Table extends TextTable>(table: Table): Table {
  const rows = table.rows.map(liftKeys);
  const lifted = listColumns(rows.filter((row, at) => row !== table.rows[at]));
  return { ...table, rows, columns: [...new Set([...table.columns, ...lifted])] };
}

/** A shorter turn only asks for something, such as a briefer summary. */
const shortestArticle = 200;

const findRole = (turn: unknown): unknown => (isObject(turn) ? (turn.role ?? turn.from) : undefined);

/** A cell's texts. Of a chat it takes the system's turns and the user's last long one: earlier ones are solved examples. */
export function listOwnTexts(cell: unknown): string[] {
  if (!isObjectKeyword(cell) || ArrayBuffer.isView(cell)) return listStrings(cell);
  // A URL may spell a title, and is no copy of it.
  const parts: unknown[] = Object.entries(cell).flatMap(([name, part]) => (isKeyName(foldName(name)) ? [] : [part]));
  const asked = parts.filter((turn) => ["user", "human"].includes(findRole(turn) as string));
  const last = asked.findLast((turn) => listStrings(turn).join("").length >= shortestArticle);
  if (!last) return parts.flatMap(listOwnTexts);
  return listStrings([parts.filter((turn) => findRole(turn) === "system"), last]);
}
