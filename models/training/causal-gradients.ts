/**
 * A decoder's loss on its answers, and its gradients. Each block is one call on the way in and one on the way back, and
 * the second recomputes what the first had no room to keep.
 */
import * as Record from "effect/Record";
import { mix } from "../../text/random.ts";
import { measureWeights } from "../families/architecture.ts";
import { splitBlocks } from "../nn/causal.ts";
import type { Example } from "../nn/transformer.ts";
import type { Weights } from "../pretrained/weights.ts";
import { hasLanes, runInLanes } from "../tensor/lanes.ts";
import type { Gradients } from "../tensor/tape.ts";
import {
  add,
  float,
  integer,
  integers,
  multiply,
  own,
  release,
  retain,
  run,
  scope,
  type Tensor,
} from "../tensor/tensor.ts";
import {
  type BlockCall,
  type CausalModel,
  compileModel,
  type Kept,
  measureKept,
  type Part,
  type Regularisation,
} from "./causal-calls.ts";
import {
  countTokens,
  cutStretches,
  dealPacks,
  type HasRoom,
  layOut,
  type Pack,
  packExamples,
  pairPacks,
} from "./causal-packing.ts";

/** The loss is taken in chunks of at most so many logits. */
const LOGITS_AT_ONCE = 2 ** 25;
/** The linear layers' results, and then attention's, are kept for the way back while they take no more bytes than this. So may
 * the weights with their adapter merged. */
const KEPT_BYTES = 2e9;

export interface CausalLoss {
  /** The loss summed over the answers' tokens. */
  measure(examples: readonly Example[]): Tensor;
  /** Puts the gradients of `share` times that loss in `gradients`, and returns that multiple. Each batch has a seed. */
  addGradients(
    batches: readonly (readonly Example[])[],
    seeds: readonly number[],
    share: number,
    gradients: Gradients,
  ): Tensor;
}

export function compileCausalLoss(
  model: CausalModel,
  regularisation: Regularisation,
  keptBytes = KEPT_BYTES,
): CausalLoss {
  const { architecture, lora } = model;
  const { blocks, width, shapes, embedding, heads, headSize } = architecture;
  const compiled = compileModel(model, regularisation);
  const trained = lora?.weights ?? model.weights;
  const rowsAtOnce = Math.ceil(LOGITS_AT_ONCE / (shapes.get(embedding) as number[])[0]);
  const bytesPerToken =
    4 * blocks.length * Object.values(measureKept(architecture)).reduce((total, each) => total + each);
  // A weight that is rounded to bf16 would lose its adapter's small changes.
  const merges =
    lora && !regularisation.loraDropout && model.precision !== "bf16" && measureWeights(architecture) <= keptBytes;
  const hasDropout = regularisation.attentionDropout > 0 || Boolean(regularisation.loraDropout);

  /** A part for each block, and last the one of the embedding and the head. A variable cannot be an input, but its value can. */
  function listParts(): Part[] {
    const values = Record.map(trained, (weight) => run("Identity", [weight]).declare(weight.shape));
    const divide = (weights: Weights): Weights[] => [
      ...splitBlocks(architecture, weights),
      Record.filter(weights, (_, name) => !blocks.some(({ prefix }) => name.startsWith(prefix))),
    ];
    const frozen = divide(lora ? model.weights : {});
    return divide(values).map((each, at) => {
      const part = { frozen: frozen[at], trained: each };
      return merges ? { ...part, frozen: compiled.merge(part), isMerged: true } : part;
    });
  }

  function update(part: Part, totals: Weights): void {
    release(part.totals);
    part.totals = retain(totals);
  }

  function chooseKept(packs: readonly Pack[]): Record<keyof Kept, boolean> {
    const [tokens, stretches] = [countTokens(packs.flat()), cutStretches(packs).flat()];
    const scores = stretches.reduce(
      (total, { positions: { length }, earlier }) => total + length * (earlier + length),
      0,
    );
    const room = keptBytes - tokens * bytesPerToken;
    return { products: room >= 0, attention: room >= 4 * blocks.length * heads * (scores + tokens * headSize) };
  }
  const hasRoom: HasRoom = (packs) => chooseKept(packs).attention;

  /** With `training`, it also adds to the parts' totals. */
  function runPass(parts: readonly Part[], packs: readonly Pack[], training?: { share: Tensor; seed: number }): Tensor {
    const { ids, positions, rows, labels } = layOut(packs.flat());
    const [outer, tokens] = [parts[blocks.length], integers(ids)];
    const bare = (part: Part): Part => ({ ...part, totals: undefined });
    const seedOf = (at: number): Tensor | undefined =>
      training && hasDropout ? integer((training.seed + at) | 0) : undefined;
    const stretches = cutStretches(packs).map((ofPack) =>
      ofPack.map((each) => ({ positions: integers(each.positions), earlier: integer(each.earlier) })),
    );
    const keeps = training ? chooseKept(packs) : { products: false, attention: false };
    const answers = integers(rows);
    const { x: embedded, views } = compiled.start({
      part: bare(outer),
      ids: tokens,
      positions: integers(positions),
      stretches,
    });

    // What each block was given and has kept. The way back releases them as it goes.
    const saved: { x: Tensor; kept?: Kept }[] = [{ x: retain(embedded) }];
    const callOf = (at: number): BlockCall => ({
      part: parts[at],
      x: saved[at].x.declare([-1, width]),
      ...views[blocks[at].span],
      seed: seedOf(at),
      rows: at === blocks.length - 1 ? answers : undefined,
    });
    try {
      for (const at of blocks.keys()) {
        const { output, kept } = own(() => compiled.block({ ...callOf(at), part: bare(parts[at]), keeps }));
        saved[at].kept = kept;
        saved.push({ x: output });
      }
      let [loss, gradient]: (Tensor | undefined)[] = [];
      for (let start = 0; start < rows.length; start += rowsAtOnce) {
        const [chunk, wanted] = [[...rows.keys()], labels].map((all) => integers(all.slice(start, start + rowsAtOnce)));
        const call = { part: outer, x: saved[blocks.length].x, rows: chunk, labels: wanted };
        const { output, ofInput } = scope(() => {
          if (!training) return { output: compiled.loss(call), ofInput: undefined };
          const { totals, ...rest } = compiled.backHead({ ...call, share: training.share, seed: seedOf(-1 - start) });
          update(outer, totals);
          return rest;
        });
        loss = loss ? compiled.add([loss, output]) : output;
        gradient = gradient && ofInput ? compiled.add([gradient, ofInput]) : ofInput;
      }
      if (!gradient) return loss as Tensor;

      let flowing = gradient;
      for (let at = blocks.length - 1; at >= 0; at--) {
        release(saved.pop());
        flowing = scope(() => {
          const { totals, ofInput } = compiled.backBlock({
            ...callOf(at),
            kept: saved[at].kept,
            gradient: flowing.declare([-1, width]),
          });
          update(parts[at], totals);
          return ofInput as Tensor;
        });
      }
      if (!lora) update(outer, compiled.backStart({ part: outer, ids: tokens, gradient: flowing }));
      return loss as Tensor;
    } finally {
      release(saved);
    }
  }

  /**
   * Runs each pack once, and sums the losses. Each lane keeps totals of its own, which only an adapter's are small enough
   * for. The deal does not depend on the number of threads, so neither does the order of any sum.
   */
  function runPacks(
    parts: readonly Part[],
    packs: readonly Pack[],
    training?: { share: Tensor; seeds: ReadonlyMap<Pack, number> },
  ): Tensor {
    const runOn = (each: readonly Part[], pass: readonly Pack[]): Tensor =>
      scope(() => runPass(each, pass, training && { ...training, seed: training.seeds.get(pass[0]) as number }));
    const [first, second] = lora && hasLanes() ? dealPacks(packs, hasRoom) : [[], []];
    const [others, dealt] = [parts.map((part) => ({ ...part })), new Set([...first, ...second])];
    try {
      const lanes = [
        first.map((pack) => () => runOn(parts, [pack])),
        second.map((pack) => () => runOn(others, [pack])),
      ];
      const losses = runInLanes(lanes).flat();
      for (const [at, { totals }] of others.entries()) {
        const earlier = parts[at].totals;
        if (earlier && totals)
          update(
            parts[at],
            Record.map(earlier, (total, name) => add(total, totals[name])),
          );
      }
      const rest = pairPacks(
        packs.filter((pack) => !dealt.has(pack)),
        hasRoom,
      );
      return [...losses, ...rest.map((pass) => runOn(parts, pass))].reduce((total, loss) => add(total, loss));
    } finally {
      release(others.map(({ totals }) => totals));
    }
  }

  return {
    measure: (examples) => scope(() => runPacks(listParts(), packExamples(examples))),
    addGradients: (batches, seeds, share, gradients) =>
      scope(() => {
        const [parts, weight] = [listParts(), float(share)];
        const seeded = new Map(
          batches.flatMap((batch, at) =>
            packExamples(batch).map((pack, place) => [pack, mix(seeds[at] + place)] as const),
          ),
        );
        try {
          const loss = runPacks(parts, [...seeded.keys()], { share: weight, seeds: seeded });
          for (const [at, { totals = {} }] of parts.entries()) {
            for (const [name, total] of Object.entries(totals))
              gradients.set(trained[(blocks[at]?.prefix ?? "") + name], retain(total));
          }
          return multiply(loss, weight);
        } finally {
          release(parts.map(({ totals }) => totals));
        }
      }),
  };
}
