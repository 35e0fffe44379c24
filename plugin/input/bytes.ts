import { MAX_BYTES, tooLarge } from "./limits.ts";

/** Reads to the end, or stops at the limit: a pipe or a download may never end. */
export async function readBytes(stream: AsyncIterable<Uint8Array>, file: string): Promise<Buffer> {
  const chunks: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of stream) {
    size += chunk.length;
    if (size > MAX_BYTES) throw tooLarge(file);
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}
