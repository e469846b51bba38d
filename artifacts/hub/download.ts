/** One file's download. It resumes where an earlier one stopped, and takes its name only once its hash is right. */
import { createHash } from "node:crypto";
import { constants, type FileHandle, mkdir, open, rename, rm } from "node:fs/promises";
import { dirname } from "node:path";
import * as Effect from "effect/Effect";
import * as Stream from "effect/Stream";
import { attempt, type Problem } from "../../schemas/errors.ts";
import { type Entry, locateBlob, measureIfPresent, type Repo } from "./cache.ts";
import { BadAnswerError, describeRepo, Hub, longestSilence, pageOf } from "./requests.ts";

export type Download = { repo: Repo; commit: string; path: string; entry: Entry };

/** Gives the path of the file's blob, fetching it unless the cache has it. */
export const fetchBlob = Effect.fnUntraced(function* (
  { repo, commit, path, entry }: Download,
  onBytes: (done: number) => void,
): Effect.fn.Return<string, Problem> {
  const hub = yield* Hub;
  const url = `${pageOf(repo)}/resolve/${commit}/${path.split("/").map(encodeURIComponent).join("/")}`;
  const blob = locateBlob(repo, entry);
  // Runs that fetch one file at once share this part file: they write the same bytes at the same offsets.
  const part = `${blob}.part`;
  const isFetched = attempt(async () => (await measureIfPresent(blob)) === entry.size);
  let done = 0;

  const receiveRest = Effect.fnUntraced(function* (file: FileHandle) {
    const headers = { "accept-encoding": "identity", ...(done > 0 && { range: `bytes=${done}-` }) };
    const response = yield* hub.get(repo, url, headers);
    if (response.status !== 206) done = 0;
    yield* Stream.runForEachWhile(Stream.timeout(response.stream, longestSilence), (chunk) =>
      attempt(async () => {
        await writeAt(file, chunk, done);
        done += chunk.length;
        onBytes(Math.min(done, entry.size));
        return done <= entry.size;
      }),
    );
    if (done < entry.size) return yield* new BadAnswerError({ message: "the answer ended early" });
  });

  const tryOnce = Effect.gen(function* () {
    if (yield* isFetched) return;
    const file = yield* Effect.acquireRelease(
      attempt(() => open(part, constants.O_RDWR | constants.O_CREAT)),
      (opened) => Effect.promise(() => opened.close()),
    );
    done = (yield* attempt(() => file.stat())).size;
    if (done < entry.size) yield* receiveRest(file);
    if (!(yield* attempt(() => matchesHash(file, entry)))) {
      yield* attempt(() => rm(part, { force: true }));
      return yield* new BadAnswerError({ message: "its content does not match its checksum" });
    }
    // Another run may have finished first, and taken the part file.
    yield* attempt(() => rename(part, blob)).pipe(
      Effect.catch((problem) => Effect.filterOrFail(isFetched, Boolean, () => problem)),
    );
  });

  yield* attempt(() => mkdir(dirname(blob), { recursive: true }));
  yield* hub.retry(`${path} of ${describeRepo(repo)}`, tryOnce, () => done);
  return blob;
});

async function writeAt(file: FileHandle, bytes: Uint8Array, offset: number): Promise<void> {
  for (let written = 0; written < bytes.length; ) {
    written += (await file.write(bytes, written, bytes.length - written, offset + written)).bytesWritten;
  }
}

async function matchesHash(file: FileHandle, entry: Entry): Promise<boolean> {
  const hash = entry.lfs_sha256 ? createHash("sha256") : createHash("sha1").update(`blob ${entry.size}\0`);
  for await (const chunk of file.createReadStream({ start: 0, autoClose: false, highWaterMark: 2 ** 20 })) {
    hash.update(chunk);
  }
  return hash.digest("hex") === (entry.lfs_sha256 ?? entry.blob_id);
}
