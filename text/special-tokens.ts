/** The marks that models and preprocessed corpora leave among a summary's words. */
import { stripEscapes } from "./cleaning.ts";

const anyOf = (names: string): string => `(?:${names.split(" ").join("|")})`;

// Between or around sentences: Pegasus's <n>, PreSumm's <q>, OpenNMT's <t>, See et al.'s <s>, ProphetNet's [X_SEP].
const separators = [
  `</?${anyOf("n q t s nl newline sep s_sep eos")}>`,
  "<br ?/?>",
  String.raw`\[${anyOf("SEP X_SEP EOS unused2")}\]`,
];
const fillers = [
  String.raw`</?${anyOf("pad bos sos cls unk mask extra_id start_of_turn end_of_turn")}(?:_\d+)?>`,
  String.raw`\[${anyOf("PAD CLS BOS UNK MASK")}\]`,
  String.raw`\[unused\d+\]`,
  String.raw`<[|｜][\w▁]+[|｜]>`,
];
// mBART's language code is a token where it stands beside <s> or </s>.
const languageCode = String.raw`(?<=s> ?)[a-z]{2}_[A-Z]{2}\b|\b[a-z]{2}_[A-Z]{2}(?= ?</?s>)`;

// In a chat template the answer follows its role's name, and a reasoning model's follows its thoughts.
const answerOpenings = [
  String.raw`<start_of_turn> ?model\b`,
  String.raw`<\|(?:im_start|start_header_id|start_of_role|start)\|> ?assistant\b`,
  "<[|｜](?:assistant|chatbot_token)[|｜]>",
  String.raw`<\|channel\|>final\b`,
  String.raw`\[/(?:INST|THINK)\]`,
  "</think>",
];
const beforeAnswer = new RegExp(`^.*(?:${answerOpenings.join("|")})`, "is");

const separator = new RegExp(separators.join("|"), "i");
const token = `(?:${[...separators, ...fillers, languageCode].join("|")})`;
const run = new RegExp(` ?${token}(?: *${token})* *`, "gi");

/**
 * A separator becomes a line break, and any other special token a space. None is left at either end. A terminal's
 * escapes go too, and so does all that a chat template puts before the answer.
 */
export function stripSpecialTokens(written: string): string {
  const text = stripEscapes(written);
  if (!text.includes("<") && !text.includes("[")) return text;
  return text
    .replace(beforeAnswer, "")
    .replace(run, (tokens) => (separator.test(tokens) ? "\n" : " "))
    .trim();
}
