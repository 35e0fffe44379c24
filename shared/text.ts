import { legacyHookDecode } from "@exodus/bytes/encoding-lite.js";

/** The text of a file that a user wrote: UTF-8, or what its byte order mark says. PowerShell's ">" writes UTF-16. */
export function decodeText(bytes: Uint8Array): string {
  return legacyHookDecode(bytes, "utf-8");
}
