/** Which entailment model best tells true Italian sentences from false ones. Rules make both from the Fanpage pairs. */
import { readRows } from "../../tests/text/corpora.ts";
import { listClaims } from "../../text/faithfulness.ts";
import { splitSentences } from "../../text/sentences.ts";
import { runOurs, runPeer } from "../measure.ts";

const classifiers = [
  "MoritzLaurer/mDeBERTa-v3-base-xnli-multilingual-nli-2mil7",
  "MoritzLaurer/mDeBERTa-v3-base-mnli-xnli",
  "joeddav/xlm-roberta-large-xnli",
];

const auxiliary = / (?=(?:ha|hanno|è|sono) \p{L}+[aiu]t[aeio] )/u;
const number = /(?<= )\d+(?= )/;
const canNegate = (sentence: string): boolean => auxiliary.test(sentence) && !/\bnon\b/i.test(sentence);
/** The sentence without what follows its last comma, if ten words remain. */
const shorten = (sentence: string): string | undefined => /^((?:\S+ ){9,}\S+), [^,]+$/.exec(sentence)?.[1].concat(".");

function listSummaries() {
  const rows = readRows("italian/fanpage-2020.jsonl").filter(({ source }) => source.length < 1800);
  const take = (count: number, choose: (row: Record<string, string>) => string | undefined) =>
    rows
      .flatMap((row) => ({ source: row.source, prediction: choose(row) ?? "", language: "it" }))
      .filter(({ prediction }) => prediction)
      .slice(0, count);
  const shortened = (wanted: (sentence: string) => boolean) =>
    take(20, ({ source }) =>
      splitSentences(source, "it")
        .map(shorten)
        .find((each) => each && wanted(each)),
    );
  const change = (summaries: ReturnType<typeof take>, edit: (text: string) => string) =>
    summaries.map((each) => ({ ...each, prediction: edit(each.prediction) }));
  const negate = (text: string): string => text.replace(auxiliary, " non ");

  const [verbs, numbers] = [shortened(canNegate), shortened((sentence) => number.test(sentence))];
  const editors = take(
    20,
    ({ source, target }) =>
      listClaims(target, source, "it").claims.find(({ kind, sentence }) => kind === "free" && canNegate(sentence))
        ?.sentence,
  );
  return {
    "shortened, true": [...verbs, ...numbers],
    "shortened, negated": change(verbs, negate),
    "shortened, another number": change(numbers, (text) => text.replace(number, (found) => `${2 * Number(found) + 3}`)),
    "the editor's, taken as true": editors,
    "the editor's, negated": change(editors, negate),
  };
}

export function compareClassifiers(): void {
  const kinds = Object.entries(listSummaries());
  for (const name of classifiers) {
    const { folder } = runPeer("metrics", "download", { name });
    const { checks } = runOurs("metrics", "check", { folder, summaries: kinds.flatMap(([, summaries]) => summaries) });
    const found = (checks as { supported: boolean }[][]).values();
    const counts = kinds.map(([kind, summaries]) => {
      const marked = summaries.filter(() => found.next().value?.some(({ supported }) => !supported));
      return `${kind}: ${marked.length} of ${summaries.length}`;
    });
    console.log(`| Sentences that ${name} marks | | | | | | | ${counts.join("; ")} |`);
  }
}
