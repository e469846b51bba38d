/** A dataset from outside the store: the user's files by their content, or a Hub dataset by its pinned commit. */
import { statSync } from "node:fs";
import * as Effect from "effect/Effect";
import * as Schema from "effect/Schema";
import { hashValue } from "../../../artifacts/hashes.ts";
import { pinCommit } from "../../../engine/cache/pins.ts";
import type { Resolved, Source, SourceTools } from "../../../engine/graph/pipeline.ts";
import { findFormat, formats } from "../../../formats/catalogue.ts";
import type { DataFile } from "../../../formats/files.ts";
import { findDataFiles } from "../../../formats/folders.ts";
import type { Format } from "../../../formats/format.ts";
import { attempt, InputError, type Problem } from "../../../schemas/errors.ts";
import { splitNames } from "../../../schemas/pair.ts";
import { downloadDataset, parseHubSource } from "./hub.ts";
import { DataFiles, type DataPlace } from "./ports.ts";

const Paths = Schema.optionalKey(Schema.Union([Schema.String, Schema.Array(Schema.String)]));

export const DataLocation = Schema.Struct({
  /** A file, a folder, or `hf:owner/name[:config][@revision]`. */
  source: Schema.String,
  /** In place of a source: the files of each published split. */
  files: Schema.Struct({ train: Paths, validation: Paths, test: Paths }),
  /** Globs of the files in a source folder that are not read. */
  exclude: Schema.Array(Schema.String),
  config: Schema.String,
  revision: Schema.String,
});
export type DataLocation = Partial<typeof DataLocation.Type> & {
  /** The user's own, whose files count as data too. */
  readonly formats?: readonly Format[];
};

function describeFiles(dataset: string, files: readonly DataFile[]): { place: DataPlace; bytes: number } {
  return { place: { dataset, files }, bytes: files.reduce((sum, file) => sum + statSync(file.path).size, 0) };
}

const listFiles = Effect.fnUntraced(function* ({ source, files, exclude = [], formats: own }: DataLocation) {
  if (source !== undefined) {
    const kept = yield* findDataFiles(source, own, exclude);
    if (kept.length > 0) return kept;
    return yield* new InputError({
      message: `The dataset's exclude (${exclude.join(", ")}) leaves no file of ${source}.`,
    });
  }
  const found: DataFile[] = [];
  for (const split of splitNames) {
    for (const path of [files?.[split] ?? []].flat()) {
      for (const file of yield* findDataFiles(path, own)) found.push({ ...file, split });
    }
  }
  return found;
});

const resolveFiles = Effect.fnUntraced(function* (
  dataset: string,
  location: DataLocation,
  { hashes }: SourceTools,
): Effect.fn.Return<Resolved<DataPlace>, Problem> {
  const listed = yield* listFiles(location);
  const companions = listed.flatMap(({ summaries, documents }) => summaries ?? Object.values(documents ?? {}));
  const files = [...listed, ...new Set(companions)];
  const contents = yield* Effect.forEach(files, (file) => hashes.of(file.path));
  // A lone file's name reaches no output, so renaming it reruns nothing. A user's format may use it.
  const label = ({ name }: DataFile) => {
    const format = findFormat(name, location.formats);
    return files.length > 1 || (format && (format.isNamedRow || !formats.includes(format))) ? name : format?.name;
  };
  const hash = hashValue(files.map((file, i) => [label(file), file.split, contents[i]]));
  return {
    hash,
    paths: files.map(({ path }) => path),
    fetch: () => attempt(async () => describeFiles(dataset, listed)),
  };
});

const resolveHub = Effect.fnUntraced(function* (
  dataset: string,
  source: string,
  location: DataLocation,
  { pins }: SourceTools,
): Effect.fn.Return<Resolved<DataPlace>, Problem> {
  const {
    name,
    config = location.config,
    revision = location.revision,
  } = yield* attempt(async () => parseHubSource(source));
  const commit = yield* pinCommit(pins, { type: "dataset", name }, revision);
  return {
    hash: `${name}:${config ?? ""}@${commit}`,
    fetch: (progress) =>
      downloadDataset({ name, config, commit }, (done, total) => progress(done / total)).pipe(
        Effect.map((files) => describeFiles(dataset, files)),
      ),
  };
});

export function dataSource(dataset: string, location: DataLocation): Source<typeof DataFiles> {
  const { source } = location;
  return {
    port: DataFiles,
    resolve: (tools) =>
      source?.startsWith("hf:") ? resolveHub(dataset, source, location, tools) : resolveFiles(dataset, location, tools),
  };
}
