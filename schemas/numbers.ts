/** The ranges that settings share. */
import * as Schema from "effect/Schema";

export const Count = Schema.Int.check(Schema.isGreaterThan(0));
export const Share = Schema.Finite.check(Schema.isBetween({ minimum: 0, maximum: 1 }));
export const Day = Schema.String.check(
  Schema.isPattern(/^\d{4}-(0[1-9]|1[0-2])-(0[1-9]|[12]\d|3[01])$/, { expected: "a date such as 2024-01-31" }),
);
