/** Thrift's compact protocol, as far as Parquet's headers need it. */

/** A number is an i32, and a bigint an i64. A struct's keys are its fields' ids, at most 15 apart. */
export type Thrift = number | bigint | string | readonly Thrift[] | Struct;
export type Struct = { readonly [id: number]: Thrift | undefined };

function findType(value: Thrift): number {
  if (typeof value === "object") return Array.isArray(value) ? 9 : 12;
  return typeof value === "string" ? 8 : typeof value === "bigint" ? 6 : 5;
}

export function pushVarint(bytes: number[], value: number): void {
  let rest = value;
  for (; rest >= 128; rest = Math.floor(rest / 128)) bytes.push(128 + (rest % 128));
  bytes.push(rest);
}

function push(bytes: number[], value: Thrift): void {
  if (typeof value === "string") {
    pushVarint(bytes, Buffer.byteLength(value));
    for (const byte of Buffer.from(value)) bytes.push(byte);
  } else if (typeof value !== "object") pushVarint(bytes, 2 * Number(value));
  else if (Array.isArray(value)) {
    bytes.push(16 * Math.min(value.length, 15) + findType(value[0] ?? {}));
    if (value.length >= 15) pushVarint(bytes, value.length);
    for (const item of value) push(bytes, item);
  } else {
    let last = 0;
    for (const [id, field] of Object.entries(value)) {
      if (field === undefined) continue;
      bytes.push(16 * (Number(id) - last) + findType(field));
      push(bytes, field);
      last = Number(id);
    }
    bytes.push(0);
  }
}

/** No number may be negative. An empty list is one of structs. */
export function encodeStruct(struct: Struct): Uint8Array {
  const bytes: number[] = [];
  push(bytes, struct);
  return Uint8Array.from(bytes);
}
