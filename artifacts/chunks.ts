/** A file from start to end, in one buffer. */
import { open } from "node:fs/promises";

/** Each chunk overwrites the one before, which spares a stream's fresh memory. */
export async function* readChunks(path: string): AsyncGenerator<Buffer> {
  await using file = await open(path);
  const buffer = Buffer.allocUnsafe(2 ** 20);
  for (let { bytesRead } = await file.read(buffer); bytesRead > 0; { bytesRead } = await file.read(buffer))
    yield buffer.subarray(0, bytesRead);
}
