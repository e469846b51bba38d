/** A user's format has an ingest stage of its own, so that the key covers its code, its settings and what it reads. */
import * as Schema from "effect/Schema";
import { inRounds } from "../../../engine/graph/rounds.ts";
import { defineStage } from "../../../engine/graph/stage.ts";
import { applySettings, type FormatPart } from "../../../formats/format.ts";
import { InputError } from "../../../schemas/errors.ts";
import { checkDefinition, type Definition, declareStage, type Fields, type SettingsOf } from "../../part.ts";
import { listReadingRounds } from "./rounds.ts";
import { ingestion, ReadSettings } from "./settings.ts";

export interface FormatDefinition<F extends Fields = Fields>
  extends Definition<F>,
    Pick<FormatPart<SettingsOf<F>>, "endings" | "read"> {}

export interface DefinedFormat extends FormatPart {
  readonly stage: ReturnType<typeof defineIngest>;
}

function defineIngest(part: FormatPart) {
  const declared = declareStage("format", part);
  const settings = Schema.Struct({ ...ReadSettings.fields, format: declared.settings });
  return defineStage({
    ...declared,
    ...ingestion,
    settings,
    ...inRounds(listReadingRounds<typeof settings.Type>(({ format }) => [applySettings(part, format)])),
  });
}

export function defineFormat<F extends Fields = Record<never, never>>(definition: FormatDefinition<F>): DefinedFormat {
  checkDefinition("format", definition, ["read"]);
  if (!Schema.is(Schema.NonEmptyArray(Schema.NonEmptyString))(definition.endings))
    throw new InputError({ message: `The format ${definition.name} needs its files' endings, such as [".news"].` });
  const part = { ...definition, kind: "format" } as FormatPart;
  return { ...part, stage: defineIngest(part) };
}
