/** `pipeline forget`: removes articles from the page archive, and keeps them out of later crawls and datasets. */

import * as Console from "effect/Console";
import * as Argument from "effect/cli/Argument";
import * as Command from "effect/cli/Command";
import * as Effect from "effect/Effect";
import { attempt } from "../schemas/errors.ts";
import { plural } from "../text/plural.ts";
import { store } from "./shared/flags.ts";
import { requireStore } from "./shared/stored.ts";

export const forgetCommand = Command.make(
  "forget",
  { urls: Argument.String("url").pipe(Argument.withDescription("An article's address"), Argument.atLeast(1)), store },
  Effect.fn(function* ({ urls, store }) {
    const opened = yield* requireStore(store);
    const { forgetPages } = yield* attempt(() => import("../stages/scrape/forgetting.ts"));
    const onWait = (): void => console.error("Waiting for a crawl that is writing to the archive.");
    for (const { url, records } of yield* forgetPages(opened.path("archive"), urls, onWait)) {
      const removed = records > 0 ? `${plural(records, "record")} removed` : "not in the archive";
      yield* Console.log(`${url}: ${removed}; it will not be fetched.`);
    }
    yield* Console.error(
      "Run the pipeline again for datasets without it. Tables and models made earlier still hold it.",
    );
  }),
).pipe(
  Command.withDescription("Remove articles from the page archive and from later datasets"),
  Command.withExamples([
    { command: "pipeline forget https://www.gazzetta.example/notizie/una-storia", description: "When its author asks" },
  ]),
);
