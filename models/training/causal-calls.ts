/** The compiled functions that a decoder's training step is made of: its start, a block and its head, each in both directions. */
import * as Record from "effect/Record";
import type { CausalArchitecture } from "../families/llama.ts";
import {
  applyNorm,
  attendInStretches,
  computeRotation,
  createMask,
  groupHeads,
  type Rotation,
  runBlock,
  ungroupHeads,
} from "../nn/causal.ts";
import { createDropouts } from "../nn/dropout.ts";
import { crossEntropy, embed, embedVocabulary, linear, scale } from "../nn/layers.ts";
import { addLora, followLora, type Lora, mergeLora } from "../nn/lora.ts";
import type { Weights } from "../pretrained/weights.ts";
import type { TrainingArguments } from "../settings.ts";
import { compile } from "../tensor/compile.ts";
import { backpropagate, differentiable, type Gradients } from "../tensor/tape.ts";
import { add, cast, DType, run, type Tensor } from "../tensor/tensor.ts";
import { withLoraDropout } from "./lora.ts";

export interface CausalModel {
  readonly architecture: CausalArchitecture;
  /** Without `lora`, all of them are trained. */
  readonly weights: Weights;
  readonly lora?: Lora;
  readonly precision?: TrainingArguments["precision"];
}

export interface Regularisation {
  readonly attentionDropout: number;
  readonly loraDropout?: number;
}

/** Some of the model's weights, those that are trained among them, and the sums of their gradients so far. */
export interface Part {
  readonly frozen: Weights;
  readonly trained: Weights;
  /** Whether the adapter has been added to `frozen`. */
  readonly isMerged?: boolean;
  totals?: Weights;
}

interface StartCall {
  readonly part: Part;
  readonly ids: Tensor;
  readonly positions: Tensor;
  /** By pack. */
  readonly stretches: readonly (readonly { readonly positions: Tensor; readonly earlier: Tensor }[])[];
}

export interface BlockCall {
  readonly part: Part;
  readonly x: Tensor;
  readonly rotation: Rotation;
  readonly masks: readonly (readonly Tensor[])[];
  /** Absent in validation, which has no dropout. */
  readonly seed?: Tensor;
  /** In the last block, the tokens that are followed by a token of an answer. It gives results for those alone. */
  readonly rows?: Tensor;
}

/** What a block's way back need not compute again. */
export interface Kept {
  /** By the names that `measureKept` gives. */
  readonly products?: Weights;
  /** In the order of their making. */
  readonly attention?: readonly Tensor[];
}

interface HeadCall {
  readonly part: Part;
  readonly x: Tensor;
  /** Some rows of x, and the token that follows each. */
  readonly rows: Tensor;
  readonly labels: Tensor;
}

/** The width of each result that a block keeps: attention's inputs and output, and the linear layers' that are read again. */
export function measureKept({
  modules,
  blocks,
  shapes,
  heads,
  keyHeads,
  headSize,
}: CausalArchitecture): Record<string, number> {
  const { query, queryNorm, key, keyNorm, output, gate, up, down, afterFeedForward } = modules;
  const layers = [queryNorm && query, keyNorm && key, output, gate, up, afterFeedForward && down];
  const countOutputs = (module: string): number => (shapes.get(`${blocks[0].prefix}${module}.weight`) as number[])[0];
  return {
    ...Object.fromEntries(layers.flatMap((module) => (module ? [[module, countOutputs(module)]] : []))),
    ...{ queries: heads * headSize, keys: keyHeads * headSize, values: keyHeads * headSize, found: heads * headSize },
  };
}

/** `value` takes the place of x, which a compiled function then never computes. Gradients still flow through x. */
const substitute = (x: Tensor, value: Tensor): Tensor =>
  differentiable([x], () => ({ output: run("Identity", [value]), saved: [], backward: (gradient) => [gradient] }));

/** Propagates the gradient of what `forward` gives to its input x, if it has one, and adds the part's to its totals. */
function differentiate({ trained, totals }: Part, x: Tensor | undefined, forward: () => Tensor, gradient: Tensor) {
  const gradients: Gradients = new Map();
  const output = backpropagate(forward, gradient, gradients);
  const sums = Record.map(trained, (weight, name) => {
    const found = gradients.get(weight);
    return found && totals ? add(totals[name], found) : (found ?? totals?.[name] ?? run("ZerosLike", [weight]));
  });
  return { output, totals: sums, ofInput: x && gradients.get(x) };
}

export function compileModel({ architecture, lora }: CausalModel, { attentionDropout, loraDropout }: Regularisation) {
  const { embedding, head, finalNorm, embeddingScale, padToken, spans } = architecture;
  const keptWidths = measureKept(architecture);

  function openPart({ frozen, trained, isMerged }: Part, seed?: Tensor) {
    const weights = { ...frozen, ...trained };
    const adapter = lora && (seed ? withLoraDropout({ ...lora, weights }, loraDropout, seed) : { ...lora, weights });
    const adapt = isMerged ? followLora : addLora;
    const project = (name: string, x: Tensor): Tensor =>
      adapt(linear(x, weights[name], weights[name.replace(/weight$/, "bias")]), x, name, adapter);
    return { weights, project };
  }

  function forwardBlock({ part, x, rotation, masks, seed, rows }: BlockCall, kept: Kept = {}) {
    const { weights, project } = openPart(part, seed);
    const dropout = seed && createDropouts({ hidden: 0, activation: 0, attention: attentionDropout }, seed).attention;
    const [products, attention]: [Weights, Tensor[]] = [{}, []];
    function recall(result: Tensor): Tensor {
      const earlier = kept.attention?.[attention.length];
      attention.push(result);
      return earlier ? run("Identity", [earlier]) : result;
    }
    function keep(name: string, result: Tensor): Tensor {
      if (!(name in keptWidths)) return result;
      products[name] = result;
      return kept.products ? substitute(result, kept.products[name]) : result;
    }
    const output = runBlock(architecture, weights, x, {
      rotation,
      rows,
      project: (module, input) => keep(module, project(`${module}.weight`, input)),
      attend(...parts) {
        const [queries, keys, values] = ["queries", "keys", "values"].map((name, at) =>
          keep(name, groupHeads(parts[at], architecture)),
        );
        return keep(
          "found",
          ungroupHeads(attendInStretches(queries, keys, values, masks, dropout, recall), architecture),
        );
      },
    });
    return { output, products, attention };
  }

  function embedTokens({ frozen, trained }: Part, ids: Tensor): Tensor {
    const rows = embedVocabulary(trained[embedding] ?? frozen[embedding], ids, padToken);
    return scale(rows.dtype === DType.float32 ? rows : cast(rows, DType.float32), embeddingScale);
  }

  function computeLoss({ part, x, rows, labels }: HeadCall, seed?: Tensor): Tensor {
    const { weights, project } = openPart(part, seed);
    const states = applyNorm(architecture, weights[finalNorm], embed(x, rows));
    return crossEntropy(head in weights ? project(head, states) : linear(states, weights[embedding]), labels);
  }

  return {
    merge: compile(({ frozen, trained }: Part) => mergeLora(frozen, { ...(lora as Lora), weights: trained })),
    start: compile(({ part, ids, positions, stretches }: StartCall) => ({
      x: embedTokens(part, ids),
      views: spans.map((span) => ({
        rotation: computeRotation(span, positions),
        masks: stretches.map((ofPack) =>
          ofPack.map((each) => createMask(architecture, span, each.positions, each.earlier)),
        ),
      })),
    })),
    block: compile(({ keeps, ...call }: BlockCall & { keeps: Record<keyof Kept, boolean> }) => {
      const { output, products, attention } = forwardBlock(call);
      const kept: Kept = {
        products: keeps.products ? products : undefined,
        attention: keeps.attention ? attention : undefined,
      };
      return { output, kept };
    }),
    add: compile(([a, b]: Tensor[]) => add(a, b)),
    loss: compile((call: HeadCall) => computeLoss(call)),
    backHead: compile((call: HeadCall & { share: Tensor; seed?: Tensor }) =>
      differentiate(call.part, call.x, () => computeLoss(call, call.seed), call.share),
    ),
    backBlock: compile((call: BlockCall & { kept?: Kept; gradient: Tensor }) => {
      const { totals, ofInput } = differentiate(
        call.part,
        call.x,
        () => forwardBlock(call, call.kept).output,
        call.gradient,
      );
      return { totals, ofInput };
    }),
    backStart: compile(
      ({ part, ids, gradient }: { part: Part; ids: Tensor; gradient: Tensor }) =>
        differentiate(part, undefined, () => embedTokens(part, ids), gradient).totals,
    ),
  };
}
