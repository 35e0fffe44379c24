import { generateKeyPair } from "node:crypto";
import { promisify } from "node:util";

/** The slow part of issuing, up to seconds on a busy machine. Whoever has a deadline makes the key beforehand. */
export async function createKey(): Promise<string> {
  const { privateKey } = await promisify(generateKeyPair)("rsa", { modulusLength: 2048 });
  return String(privateKey.export({ type: "pkcs8", format: "pem" }));
}
