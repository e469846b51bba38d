/** What one module does, as a hash of its syntax tree: blind to comments, formatting and types. */
import { readFile } from "node:fs/promises";
import { stripTypeScriptTypes } from "node:module";
import type { AnyNode } from "acorn";
import { hashText } from "../artifacts/hashes.ts";

export interface ModuleFacts {
  readonly hash: string;
  /** Every literal specifier that it imports, requires or resolves. */
  readonly imports: readonly string[];
  /** Whether it segments, normalises or classifies text, which ICU's version decides. */
  readonly usesIcu: boolean;
}

/** `import("x")`, `require("x")`, `require.resolve("x")` and `createRequire(…)("x")` all name "x". */
function specifierOf(node: AnyNode): unknown {
  if ("source" in node && node.source?.type === "Literal") return node.source.value;
  if (node.type !== "CallExpression" || node.arguments[0]?.type !== "Literal") return undefined;
  const { callee } = node;
  const root =
    callee.type === "MemberExpression" ? callee.object : callee.type === "CallExpression" ? callee.callee : callee;
  return root.type === "Identifier" && /^(createRequire|require)$/.test(root.name)
    ? node.arguments[0].value
    : undefined;
}

export async function readModule(path: string): Promise<ModuleFacts> {
  const text = await readFile(path, "utf8");
  if (!/\.[cm]?[jt]s$/.test(path)) return { hash: hashText(text), imports: [], usesIcu: false };

  const { parse } = await import("acorn");
  const code = path.endsWith("ts") ? stripTypeScriptTypes(text) : text;
  const imports = new Set<string>();
  const tree = JSON.stringify(parse(code, { ecmaVersion: "latest", sourceType: "module" }), function (key, value) {
    if (key === "start" || key === "end" || key === "directive" || (key === "raw" && this.type === "Literal")) return;
    if (typeof value === "bigint") return String(value);
    if (Array.isArray(value)) return value.filter((node) => !isBlank(node, text));
    // Formatters add and remove the quotes around a property's name.
    if (key === "key" && !this.computed && value.type !== "PrivateIdentifier") return String(value.name ?? value.value);
    const specifier = typeof value?.type === "string" ? specifierOf(value) : undefined;
    if (typeof specifier === "string") imports.add(specifier);
    return value;
  });
  return { hash: hashText(tree), imports: [...imports], usesIcu: /"name":"(Intl|normalize)"|\\p\{/.test(tree) };
}

/** What stripping types leaves behind: a lone semicolon, or `import { type A } from "./a.ts"` with no name left. */
function isBlank(node: AnyNode | null, text: string): boolean {
  if (node?.type === "EmptyStatement") return true;
  const nameless = node?.type === "ImportDeclaration" && node.specifiers.length === 0;
  return nameless && /\{\s*type\s/.test(text.slice(node.start, node.end));
}
