/** A model's answer as Anthropic's and OpenAI's APIs give it: a list of typed blocks, of which only some are its text. */
import { isObject } from "effect/Predicate";

type Block = Readonly<Record<string, unknown>>;

const textTypes = ["text", "output_text"];
const knownTypes = [...textTypes, "thinking", "redacted_thinking", "reasoning", "refusal", "message"];

export const areBlocks = (value: unknown): value is Block[] =>
  Array.isArray(value) &&
  value.every((item) => isObject(item) && typeof item.type === "string") &&
  value.some(({ type }) => knownTypes.includes(type));

/** Undefined for thinking, a tool's call and whatever else is not the answer. */
export function readBlock({ type, text, content }: Block): string | undefined {
  if (type === "message" && areBlocks(content)) return joinBlocks(content);
  return textTypes.includes(type as string) && typeof text === "string" ? text : undefined;
}

/** Citations cut a text into neighbouring blocks, even inside a sentence. Any other block, or a new message, ends a line. */
export function joinBlocks(blocks: readonly Block[]): string {
  const parts = blocks.map(
    (block) => `${readBlock(block) ?? ""}${textTypes.includes(block.type as string) ? "" : "\n"}`,
  );
  return parts.join("").trim();
}
