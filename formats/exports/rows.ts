/** The rows of an export. A forgotten article is left out, even of a table that was made before it was forgotten. */
import * as Effect from "effect/Effect";
import type { Store } from "../../artifacts/store.ts";
import type { Row } from "../../schemas/columns.ts";
import type { Problem } from "../../schemas/errors.ts";
import { readForgottenRows } from "../forgotten.ts";

export interface Sieve {
  /** How many rows it has left out so far. */
  forgotten: number;
  batch(rows: AsyncIterable<Row>, map?: (row: Row) => Row): AsyncIterable<Row[]>;
}

export const openSieve = Effect.fnUntraced(function* (store: Store): Effect.fn.Return<Sieve, Problem> {
  const isForgotten = yield* readForgottenRows(store.path("archive"));
  return {
    forgotten: 0,
    async *batch(rows, map = (row) => row) {
      const batch: Row[] = [];
      for await (const row of rows) {
        if (isForgotten(row)) this.forgotten++;
        else if (batch.push(map(row)) === 1000) yield batch.splice(0);
      }
      yield batch;
    },
  };
});
