import { parseDuration } from "../duration.ts";

export const DEFAULT_CA_LIFETIME = "730d";
export const DEFAULT_CERT_LIFETIME = "90d";
export const LIFETIME_RULE = "a duration from 10s to 36500d, such as 12h or 90d";

/** In milliseconds; `undefined` if it breaks `LIFETIME_RULE`. */
export function parseLifetime(text: string): number | undefined {
  const lifetime = parseDuration(text) ?? 0;
  return lifetime >= 10_000 && lifetime <= 36_500 * 86_400_000 ? lifetime : undefined;
}
