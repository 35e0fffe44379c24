import type { IncomingMessage } from "node:http";

/** A request that gets a 4xx. The message never quotes the request. */
export class BadRequest extends Error {
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}

const MIB = 1024 * 1024;
/** The API server takes 3 MiB, which grows as it fills in defaults and escapes text. */
const MAX_BYTES = 8 * MIB;
/** A limit on the JSON values in a body: once parsed, a value can take twenty times the memory of its text. */
const MAX_VALUES = 500_000;
/** What large bodies may hold together while they arrive. Bodies of ordinary size are exempt. */
const MAX_BUFFERED = 32 * MIB;
const ORDINARY = 64 * 1024;

const [QUOTE, BACKSLASH, COMMA, BRACE, BRACKET] = Buffer.from('"\\,{[');

function countValues(json: Buffer): number {
  let count = 0;
  let inString = false;
  for (let at = 0; at < json.length; at++) {
    const byte = json[at];
    if (byte === QUOTE) inString = !inString;
    else if (inString) at += byte === BACKSLASH ? 1 : 0;
    else if (byte === COMMA || byte === BRACE || byte === BRACKET) count++;
  }
  return count;
}

/** Reads bodies within limits that keep one server's memory bounded, whoever calls it. */
export function createBodyReader(): (request: IncomingMessage) => Promise<string> {
  let buffered = 0;
  const tooLarge = (): BadRequest => new BadRequest(413, `a review may be at most ${MAX_BYTES / MIB} MiB`);

  return (request) =>
    new Promise((resolve, reject) => {
      if (Number(request.headers["content-length"]) > MAX_BYTES) return reject(tooLarge());
      const chunks: Buffer[] = [];
      let size = 0;

      function release(): void {
        request.off("data", take).off("end", finish);
        buffered -= size;
        size = 0;
        chunks.length = 0;
      }

      function refuse(refusal: BadRequest): void {
        release();
        reject(refusal);
      }

      function take(chunk: Buffer): void {
        chunks.push(chunk);
        size += chunk.length;
        buffered += chunk.length;
        if (size > MAX_BYTES) refuse(tooLarge());
        else if (size > ORDINARY && buffered > MAX_BUFFERED)
          refuse(new BadRequest(429, "too many large reviews at once"));
      }

      function finish(): void {
        const body = (chunks.length === 1 && chunks[0]) || Buffer.concat(chunks);
        release();
        if (body.length <= MAX_VALUES || countValues(body) <= MAX_VALUES) resolve(body.toString());
        else reject(new BadRequest(413, `a review may hold at most ${MAX_VALUES} values`));
      }

      request.on("data", take).on("end", finish);
      request.on("error", () => refuse(new BadRequest(400, "the request was cut short")));
    });
}
