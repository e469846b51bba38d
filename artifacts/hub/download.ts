/** One file's download. It resumes where an earlier one stopped, and takes its name only once its hash is right. */
import { createHash } from "node:crypto";
import { constants, type FileHandle, mkdir, open, rename, rm } from "node:fs/promises";
import { dirname } from "node:path";
import { type Entry, locateBlob, measureIfPresent, type Repo } from "./cache.ts";
import { describeRepo, findEndpoint, Interruption, persist, request } from "./requests.ts";

export type Download = { repo: Repo; commit: string; path: string; entry: Entry };

/** Gives the path of the file's blob, fetching it unless the cache has it. */
export async function fetchBlob(
  { repo, commit, path, entry }: Download,
  signal: AbortSignal,
  onBytes: (done: number) => void,
): Promise<string> {
  const blob = locateBlob(repo, entry);
  // Runs that fetch one file at once share this part file: they write the same bytes at the same offsets.
  const part = `${blob}.part`;
  const isFetched = async (): Promise<boolean> => (await measureIfPresent(blob)) === entry.size;
  const address = `${repo.type === "dataset" ? "datasets/" : ""}${repo.name}/resolve/${commit}`;
  const url = `${findEndpoint()}/${address}/${path.split("/").map(encodeURIComponent).join("/")}`;
  let done = 0;

  async function fetchRest(): Promise<void> {
    if (await isFetched()) return;
    await using handle = await open(part, constants.O_RDWR | constants.O_CREAT);
    done = (await handle.stat()).size;
    if (done < entry.size) {
      const headers = { "accept-encoding": "identity", ...(done > 0 && { range: `bytes=${done}-` }) };
      const response = await request(repo, url, { headers, signal });
      if (response.status !== 206) done = 0;
      for await (const chunk of response.body ?? []) {
        for (let written = 0; written < chunk.length; ) {
          written += (await handle.write(chunk, written, chunk.length - written, done + written)).bytesWritten;
        }
        done += chunk.length;
        if (done > entry.size) break;
        onBytes(done);
      }
      if (done < entry.size) throw new Interruption("the answer ended early");
    }
    if (!(await matchesHash(handle, entry))) {
      await rm(part, { force: true });
      throw new Interruption("its content does not match its checksum");
    }
    await rename(part, blob).catch(async (error) => {
      if (!(await isFetched())) throw error;
    });
  }

  await mkdir(dirname(blob), { recursive: true });
  await persist(`${path} of ${describeRepo(repo)}`, signal, fetchRest, () => done);
  return blob;
}

async function matchesHash(handle: FileHandle, entry: Entry): Promise<boolean> {
  const hash = entry.lfs_sha256 ? createHash("sha256") : createHash("sha1").update(`blob ${entry.size}\0`);
  for await (const chunk of handle.createReadStream({ start: 0, autoClose: false, highWaterMark: 2 ** 20 })) {
    hash.update(chunk);
  }
  return hash.digest("hex") === (entry.lfs_sha256 ?? entry.blob_id);
}
