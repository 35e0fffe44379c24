import { createHash } from "node:crypto";
import { toJson } from "../../shared/json.ts";

export function digestOf(value: unknown): string {
  return createHash("sha256").update(toJson(value)).digest("base64url").slice(0, 22);
}
