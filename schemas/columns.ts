/** A table's columns as plain JSON, derived from its row schema. The Parquet and Arrow schemas follow from them. */
import * as Schema from "effect/Schema";
import type * as SchemaAST from "effect/SchemaAST";

/** Token ids and signatures: stored as a list of int32, held in memory as a typed array. */
export const Int32s = Schema.declare((value): value is Int32Array => value instanceof Int32Array, {
  identifier: "Int32s",
});

/** Vectors: the same, as float32. They belong in Arrow tables. */
export const Float32s = Schema.declare((value): value is Float32Array => value instanceof Float32Array, {
  identifier: "Float32s",
});

const typedArrays = { Int32s: "Int32Array", Float32s: "Float32Array" } as const;

export type ColumnType =
  "string" | "boolean" | "float64" | "int32" | "string[]" | "int32[]" | "Int32Array" | "Float32Array";
export type Column = { readonly name: string; readonly type: ColumnType; readonly nullable: boolean };
export type Row = Readonly<Record<string, unknown>>;

/** The columns of a `Schema.Struct`, in its order. A field that no table can hold is a fault in the caller's code. */
export function columnsOf(rowSchema: { readonly ast: SchemaAST.AST }): Column[] {
  if (rowSchema.ast._tag !== "Objects") throw new TypeError("A table's row schema must be a Schema.Struct.");
  return rowSchema.ast.propertySignatures.map((field) => {
    const name = String(field.name);
    const members = listMembers(field.type);
    const [type, ...others] = new Set(members.filter((member) => member._tag !== "Null").map(findType));
    if (!type || others.length > 0 || field.type.context?.isOptional) {
      throw new TypeError(
        `No column can hold the field "${name}". Use String, Literals, Boolean, Number, Int, Int32s, Float32s, ` +
          "an Array of Int or of String, or NullOr one of those.",
      );
    }
    return { name, type, nullable: members.some((member) => member._tag === "Null") };
  });
}

function listMembers(ast: SchemaAST.AST): SchemaAST.AST[] {
  return ast._tag === "Union" ? ast.types.flatMap(listMembers) : [ast];
}

function findType(ast: SchemaAST.AST): ColumnType | undefined {
  switch (ast._tag) {
    case "String":
      return "string";
    case "Boolean":
      return "boolean";
    case "Number":
      return ast.checks?.some(isIntegerCheck) ? "int32" : "float64";
    case "Literal":
      if (typeof ast.literal === "number") return Number.isInteger(ast.literal) ? "int32" : "float64";
      return typeof ast.literal === "string" ? "string" : typeof ast.literal === "boolean" ? "boolean" : undefined;
    case "Declaration":
      return typedArrays[ast.annotations?.identifier as keyof typeof typedArrays];
    case "Arrays": {
      if (ast.elements.length > 0 || ast.rest.length !== 1) return undefined;
      const items = listMembers(ast.rest[0]).map(findType);
      if (items.every((item) => item === "string")) return "string[]";
      return items.every((item) => item === "int32") ? "int32[]" : undefined;
    }
    default:
      return undefined;
  }
}

function isIntegerCheck(check: SchemaAST.Check<number>): boolean {
  if (check._tag === "FilterGroup") return check.checks.some(isIntegerCheck);
  return check.annotations?.representation?.id === "effect/schema/isInt";
}
