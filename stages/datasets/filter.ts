/**
 * Drops the pairs in which a summary sentence is almost copied from the article. Unless `filter.enabled` is set, it
 * only counts them.
 */
import * as Schema from "effect/Schema";
import { defineStage } from "../../engine/graph/stage.ts";
import { Share } from "../../schemas/numbers.ts";
import { mostCopiedSentence } from "../../text/abstractiveness.ts";
import { describeRejected, type FilterDefinition, filterPorts, runFilters } from "./filtering.ts";

const FilterSettings = Schema.Struct({ enabled: Schema.Boolean, threshold: Share });

/** Landro et al.'s: it rejects a pair when a summary sentence is all but copied from its article. */
const abstractiveness: FilterDefinition<typeof FilterSettings.fields> = {
  name: "abstractiveness",
  module: import.meta.url,
  settings: FilterSettings,
  reject({ source, target, language }, { threshold }) {
    const copied = mostCopiedSentence(source, target, language, threshold);
    return (
      copied && {
        reason: "copied sentence",
        detail: `ROUGE-L precision ${copied.precision.toFixed(3)}: ${copied.sentence}`,
      }
    );
  },
  explain: ({ threshold }) => `a summary sentence with ROUGE-L precision ≥ ${threshold}`,
};

const filters: readonly FilterDefinition[] = [abstractiveness];

export const filter = defineStage({
  name: "filter",
  module: import.meta.url,
  ...filterPorts,
  settings: FilterSettings,
  run: (context) => runFilters(filters, context, context.settings.enabled),
  describe(counts, settings) {
    const which = describeRejected(filters, counts, settings);
    return settings.enabled ? `Dropped ${which}.` : `Would drop ${which}. Set filter.enabled=true to drop them.`;
  },
});
