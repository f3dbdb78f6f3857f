// What a JSON Schema says of how to edit a value.

import { isMapping, type Schema, type Value } from "../types";

export function options(schema: Schema): Schema[] {
  return schema.anyOf ? [schema, ...schema.anyOf.flatMap(options)] : [schema];
}

export function allows(schema: Schema, ...types: string[]): boolean {
  return options(schema).some((each) => [each.type].flat().some((type) => types.includes(type ?? "")));
}

export const isUntyped = (schema: Schema) => options(schema).every((each) => !each.type && !each.enum);

export const has = (schema: Schema, word: string) =>
  options(schema).some((each) => each.control === word || each.format === word);

/** All that it may be, if that is a short list. */
export function choices(schema: Schema): Value[] | undefined {
  const own = options(schema).filter((each) => !each.anyOf && each.type !== "null");
  const listed = own.map(
    (each) => each.enum ?? (each.const !== undefined ? [each.const] : each.type === "boolean" ? [true, false] : null),
  );
  return listed.length && listed.every(Boolean) ? listed.flat() : undefined;
}

/** An item of a list takes the list's limits where it has none. */
export function itemOf(schema: Schema, at: number): Schema {
  const list = options(schema).find((each) => each.prefixItems || each.items);
  const own = list?.prefixItems?.[at] ?? list?.items ?? {};
  const usual = Array.isArray(schema.default) ? schema.default[at] : undefined;
  return { range: schema.range, default: usual, ...own };
}

/** Where a control starts. A key that is mostly one number for all its parts starts as one. */
export function usual(name: string, schema: Schema, size?: number[] | null): Value | undefined {
  const own = schema.default;
  if (own == null)
    return size && /^(position|center)$/.test(name) ? size.map((side) => Math.round(side / 2)) : undefined;
  const isOne = Array.isArray(own) && allows(schema, "number") && /^(sigma|scale|gain|gamma|bright|margin)/.test(name);
  return isOne ? own[0] : own;
}

/** A number, with its unit if it was written with one. */
export function amount(value: Value | undefined): { number: number; unit: string } | undefined {
  const match = typeof value === "string" ? /^(-?\d*\.?\d+)(%|s|dB)?$/.exec(value) : null;
  if (typeof value === "number") return { number: value, unit: "" };
  return match ? { number: Number(match[1]), unit: match[2] ?? "" } : undefined;
}

/** Where a slider ends. Hard limits are mostly too wide for one, so the usual value decides. */
export function span(name: string, schema: Schema, value: number, unit: string, side?: number): [number, number] {
  const limits = options(schema).find((each) => allows({ type: each.type }, "number", "integer")) ?? {};
  const least = limits.minimum ?? limits.exclusiveMinimum ?? Number.NEGATIVE_INFINITY;
  const most = limits.maximum ?? limits.exclusiveMaximum ?? Number.POSITIVE_INFINITY;
  const usual = amount(Array.isArray(schema.default) ? schema.default[0] : schema.default)?.number ?? 0;
  const size = 2 * Math.max(Math.abs(usual), Math.abs(value)) || 1;
  const reach =
    [1, 2, 5, 10].map((each) => each * 10 ** Math.floor(Math.log10(size))).find((each) => each >= size) ?? 1;
  let ends: [number, number] = [usual > 0 && value >= 0 ? 0 : -reach, reach];
  if (schema.range) ends = schema.range;
  else if (unit === "%") ends = [0, 100];
  else if (unit === "dB") ends = [-60, 12];
  else if (most - least <= 20) ends = [least, most];
  else if (/^(rotat|hue|angle)/.test(name)) ends = [-180, 180];
  else if (name === "exposure") ends = [-4, 4];
  else if (/^(sigma|radius|margin|outline|feather|shadow|gap|border)/.test(name) && (!usual || usual >= 1))
    ends = [0, Math.max(reach, 32)];
  else if (side && /^(position|center|translate|offset)$/.test(name)) ends = [/^[pc]/.test(name) ? 0 : -side, side];
  else if (limits.type === "integer") ends = [ends[0] && -Math.max(reach, 10), Math.max(reach, 10)];
  const [low, high] = unit ? ends : [Math.max(ends[0], least), Math.min(ends[1], most)];
  return [Math.min(low, value), Math.max(high, value)];
}

/** A value as it could be typed. */
export function asYaml(value: Value | undefined, isInside = false): string {
  if (value === undefined || (value === null && !isInside)) return "";
  if (Array.isArray(value)) return `[${value.map((item) => asYaml(item, true)).join(", ")}]`;
  if (isMapping(value)) {
    const pairs = Object.entries(value).map(([key, item]) => `${asYaml(key, true)}: ${asYaml(item, true)}`);
    return `{${pairs.join(", ")}}`;
  }
  if (typeof value !== "string") return String(value);
  const isPlain = /^[a-z][\w./-]*$/i.test(value) && !/^(true|false|null)$/i.test(value);
  return isInside && !isPlain ? JSON.stringify(value) : value;
}

/** With few digits, for the eye. */
export function rounded(value: Value): Value {
  if (Array.isArray(value)) return value.map(rounded);
  return typeof value === "number" ? Number(value.toPrecision(Math.abs(value) < 1e4 ? 4 : 10)) : value;
}
