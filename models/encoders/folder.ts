/** An encoder's or a classifier's folder, read and checked without tensors. */
import { InputError } from "../../schemas/errors.ts";
import type { Architecture } from "../families/architecture.ts";
import { describeBart } from "../families/bart.ts";
import { WORD_TABLE } from "../families/bert.ts";
import type { DebertaArchitecture } from "../families/deberta.ts";
import { canClassify, describeHead, ENCODERS, type Head } from "../families/encoders.ts";
import { findWeightFiles, openWeights } from "../pretrained/containers/files.ts";
import type { StoredTensor } from "../pretrained/containers/safetensors.ts";
import { blame, type Json, readJson } from "../pretrained/files.ts";

export interface Checkpoint<A = DebertaArchitecture> {
  readonly folder: string;
  readonly config: Json;
  readonly architecture: A;
  /** The weights' size as float32. */
  readonly bytes: number;
  find(name: string): StoredTensor | undefined;
}

export const describeFamily = (family: unknown): string =>
  family ? `is of type "${family}"` : "has no config.json with a model_type";

export function checkEncoder(name: string, config: unknown): DebertaArchitecture {
  const type = (config as Json | null | undefined)?.model_type;
  const family = ENCODERS.get(type);
  if (family) return blame(`The config.json of ${name}`, () => family.describe(config));
  throw new InputError({
    message: `The encoder ${name} ${describeFamily(type)}. Choose a BERT, RoBERTa, XLM-R or DeBERTa-v2, such as FacebookAI/roberta-large.`,
  });
}

const measure = (shapes: Iterable<readonly number[]>): number =>
  [...shapes].reduce((total, shape) => total + shape.reduce((count, size) => count * size, 4), 0);

export async function readEncoder(folder: string): Promise<Checkpoint> {
  const config = (await readJson(folder, "config.json")) as Json;
  checkEncoder(folder, config);
  const prefix = ENCODERS.get(config.model_type)?.prefix as string;
  // A checkpoint with a head has a prefix, and an old one calls a norm's weights gamma and beta.
  const rename = (name: string): string =>
    (name.startsWith(prefix) ? name.slice(prefix.length) : name)
      .replace(/\.gamma$/, ".weight")
      .replace(/\.beta$/, ".bias");
  const stored = new Map(
    [...openWeights(await findWeightFiles(folder))].map(([name, tensor]) => [rename(name), tensor]),
  );
  // dbmdz's XXL configs misstate their vocabulary.
  const vocab_size = stored.get(WORD_TABLE)?.shape[0] ?? config.vocab_size;
  const architecture = checkEncoder(folder, { ...config, vocab_size });
  const bytes = measure(architecture.shapes.values());
  return { folder, config, architecture, bytes, find: (name) => stored.get(name) };
}

export interface Classifier extends Checkpoint<DebertaArchitecture | Architecture> {
  readonly head: Head;
  /** The place of that label among the logits. */
  readonly entailment: number;
  /** Those of the labels that leave the hypothesis open. Any other counts against it. */
  readonly neutral: readonly number[];
}

const NEUTRAL = /^(neutral|nei|not[ _]enough[ _]info(rmation)?)$/i;
const EXAMPLE = "facebook/bart-large-mnli";

/** Throws an InputError unless the model can be run, and names the label that means entailment. */
export function checkClassifier(
  name: string,
  json: unknown,
): Pick<Classifier, "architecture" | "head" | "entailment" | "neutral"> {
  const config = (json ?? {}) as Json;
  if (!canClassify(config.model_type)) {
    throw new InputError({
      message: `The model ${name} ${describeFamily(config.model_type)}. Choose a BERT, RoBERTa, XLM-R, DeBERTa-v2 or BART that was trained for entailment (NLI), such as ${EXAMPLE}.`,
    });
  }
  const labels = Object.entries((config.id2label ?? {}) as Json);
  const found = labels.filter(([, label]) => /^(entail(ment|ed|s)?|support(s|ed)?)$/i.test(String(label)));
  const entailment = Number(found[0]?.[0]);
  if (found.length !== 1 || labels.length < 2 || !(entailment < labels.length)) {
    const has = labels.length > 0 ? `its labels are ${labels.map(([, label]) => label).join(", ")}` : "it has none";
    throw new InputError({
      message: `The model ${name} needs one label "entailment" among several in its config.json's id2label, and ${has}. Choose a model that was trained for NLI, such as ${EXAMPLE}, or name its labels in a copy of its folder.`,
    });
  }
  return blame(`The config.json of ${name}`, () => {
    const architecture =
      config.model_type === "bart" ? dropLanguageHead(describeBart(config)) : checkEncoder(name, config);
    const [, width] = architecture.shapes.get(architecture.embedding) as number[];
    const neutral = labels.flatMap(([at, label]) => (NEUTRAL.test(String(label)) ? Number(at) : []));
    return { architecture, head: describeHead(config, width, labels.length), entailment, neutral };
  });
}

function dropLanguageHead(architecture: Architecture): Architecture {
  const { head, logitBias, shapes } = architecture;
  return { ...architecture, shapes: new Map([...shapes].filter(([name]) => name !== head && name !== logitBias)) };
}

export async function readClassifier(folder: string): Promise<Classifier> {
  const config = (await readJson(folder, "config.json")) as Json;
  const checked = checkClassifier(folder, config);
  const { architecture } = checked;
  if (!("decoder" in architecture)) return { ...checked, ...(await readEncoder(folder)) };
  const stored = openWeights(await findWeightFiles(folder));
  const find = (name: string): StoredTensor | undefined =>
    [name, ...(name === architecture.embedding ? architecture.embeddingAliases : [])]
      .map((each) => stored.get(each))
      .find(Boolean);
  return { ...checked, folder, config, bytes: measure(architecture.shapes.values()), find };
}
