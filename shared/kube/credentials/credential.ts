import { X509Certificate } from "node:crypto";
import { parseRecord } from "../../json.ts";

/** Proof of who we are. */
export interface Credential {
  token?: string;
  /** "name:password". */
  basic?: string;
  cert?: string;
  key?: string;
  /** When to get a new one, in milliseconds since 1970. */
  renewAt?: number;
}

/** In milliseconds since 1970; `undefined` unless the token is a JWT that has an end. */
export function tokenExpiry(token: string | undefined): number | undefined {
  const { exp } = parseRecord(Buffer.from(token?.split(".")[1] ?? "", "base64url").toString()) ?? {};
  return typeof exp === "number" ? exp * 1000 : undefined;
}

/** Our best account of why the API server answered 401. */
export function whyRefused({ token, cert, basic }: Credential): string {
  if (!token && !cert && !basic) return "it wants a login, and the context has none";
  const end = tokenExpiry(token) ?? (cert ? Date.parse(new X509Certificate(cert).validTo) : Infinity);
  if (!(end < Date.now())) return "it has expired or been revoked, or is for another cluster; log in again";
  return `it expired at ${new Date(end).toISOString().replace(/\.\d+/, "")}; log in again`;
}
