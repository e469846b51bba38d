/** `pipeline forget`: removes articles from the whole store, and keeps them out of later crawls and datasets. */

import * as Argument from "effect/cli/Argument";
import * as Command from "effect/cli/Command";
import * as Effect from "effect/Effect";
import { attempt } from "../schemas/errors.ts";
import { printable } from "../text/columns.ts";
import { plural } from "../text/plural.ts";
import { store } from "./shared/flags.ts";
import { requireStore } from "./shared/stored.ts";

const uses = {
  trained: "was trained on it",
  validated: "was validated on it",
  unknown: "may have been trained on it: its data is no longer stored",
};

export const forgetCommand = Command.make(
  "forget",
  { urls: Argument.String("url").pipe(Argument.withDescription("An article's address"), Argument.atLeast(1)), store },
  Effect.fn(function* ({ urls, store }) {
    const opened = yield* requireStore(store, true);
    const { forgetArticles } = yield* attempt(() => import("../stages/web/forget/forget.ts"));
    const onWait = (what: string): void => console.error(`Waiting for ${what}.`);
    const { articles, outputs, copies, isInUsersFile } = yield* forgetArticles(opened, urls, onWait);
    for (const { url, records, models } of articles) {
      const removed = records > 0 ? `${plural(records, "record")} removed` : "not in the archive";
      console.log(`${url}: ${removed}; it will not be fetched.`);
      for (const { id, run, use } of models) console.log(`  ${id}${run ? `, of the run ${run},` : ""} ${uses[use]}.`);
    }
    console.log(`Removed from ${plural(outputs, "stored result")}, and from every memo and report.`);
    for (const copy of copies)
      console.log(`${printable(copy)} has much the same text. Forget it too, if it is the same article.`);
    if (isInUsersFile)
      console.log("One of your own data files holds it too. Later runs leave it out, but the file is not changed.");
    const hasModels = articles.some(({ models }) => models.length > 0);
    console.error(
      `Run the pipeline again for datasets without it.${hasModels ? " The models above stay until `pipeline gc --last 1 --delete` after that." : ""}`,
    );
  }),
).pipe(
  Command.withDescription("Remove articles from the store and from later datasets"),
  Command.withExamples([
    { command: "pipeline forget https://www.gazzetta.example/notizie/una-storia", description: "When its author asks" },
  ]),
);
