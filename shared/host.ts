/** A URL's host as a resolver or a certificate spells it. */
export function bareHost(url: URL): string {
  return url.hostname.replace(/^\[|\]$/g, "");
}
