import { ConnectionError } from "../errors.ts";
import type { UserSettings } from "./context.ts";
import type { Credential } from "./credential.ts";

export type Headers = Record<string, string | string[]>;

/** Node writes each character of a header as one byte, and the API server reads those as UTF-8. */
function headerValue(what: string, text: unknown): string {
  if (/\p{Cc}/u.test(`${text}`)) throw new ConnectionError(`${what} has a line break or another control character`);
  return Buffer.from(`${text}`).toString("latin1");
}

export function authorization({ token, basic }: Credential): Headers {
  if (token) return { authorization: `Bearer ${headerValue("the token", `${token}`.trim())}` };
  return basic ? { authorization: `Basic ${Buffer.from(basic).toString("base64")}` } : {};
}

export function impersonation(user: UserSettings): Headers {
  const extra = Object.entries(user.impersonateExtra ?? {});
  const all: [string, unknown][] = [
    ["user", user.impersonateUser],
    ["uid", user.impersonateUid],
    ["group", user.impersonateGroups],
    ...extra.map(([key, values]): [string, unknown] => [`extra-${encodeURIComponent(key)}`, values]),
  ];
  const headers: Headers = {};
  for (const [name, given] of all) {
    const values = [given || []].flat().map((value) => headerValue(`the ${name} to impersonate`, value));
    if (values.length > 0) headers[`impersonate-${name}`] = values;
  }
  if (!user.impersonateUser && Object.keys(headers).length > 0) {
    throw new ConnectionError("to impersonate a group or a UID, also name a user with --as");
  }
  return headers;
}
