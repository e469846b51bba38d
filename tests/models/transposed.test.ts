import assert from "node:assert/strict";
import { test } from "node:test";
import { applyTransposed, transposeWeight } from "../../models/nn/transposed.ts";
import { floats, own, read, release } from "../../models/tensor/tensor.ts";

test("a transposed layer gives its own outputs, whether or not it is padded", () => {
  for (const outputs of [255, 256, 272]) {
    own(() => {
      const values = Float32Array.from({ length: 2 * outputs }, (_, at) => at);
      const layer = transposeWeight("w", floats(values, [outputs, 2]));
      const result = applyTransposed(layer, "w", floats(Float32Array.of(1, 0, 1, 1), [2, 2]));
      const column = (make) => Array.from({ length: outputs }, (_, at) => make(at));
      assert.deepEqual([...read(result)], [...column((at) => 2 * at), ...column((at) => 4 * at + 1)]);
      release(layer);
    });
  }
});
