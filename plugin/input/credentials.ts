/**
 * Each web address in an argument. It may hold spaces, and ends only at the comma before the next one, as in `-f A,B`.
 */
const WEB_ADDRESSES = /https?:\/(?:(?!,https?:).)+/gis;
/** An address in a message, taken to run to the next one or the line's end. kustomize may print "//" as "/". */
const ADDRESSES_IN_TEXT = /(https?:\/+)((?:(?!https?:\/).)*)/gi;
/** An address whose host is where a URL parser expects it. An unencoded "/", "?" or "#" in a password breaks that. */
const PLAIN_START = /^https?:\/+([^/?#]*@)?([\w-]+(\.[\w-]+)+|localhost|\[[\da-f:]+\])(:\d+)?([/?#]|$)/i;
const UP_TO_HOST = /(?<=^https?:\/+)[^/].*@(?=[\w.:[\]-]+([/?#]|$))/is;

/** Takes the user, the password and the query out of each web address in an argument. kustomize's `ref` stays. */
export function withoutCredentials(argument: string): string {
  return argument.replace(WEB_ADDRESSES, (typed) => {
    const address = PLAIN_START.test(typed) ? typed : typed.replace(UP_TO_HOST, "");
    if (!URL.canParse(address)) return address.replace(/\?.*/s, "");
    const url = new URL(address);
    url.username = "";
    url.password = "";
    url.search = url.searchParams.has("ref") ? `ref=${url.searchParams.get("ref")}` : "";
    return url.href;
  });
}

/** The index of the first address whose user or password may not be percent-encoded. */
function unencodedLoginIn(text: string): number | undefined {
  for (const { 2: rest = "", index } of text.matchAll(ADDRESSES_IN_TEXT)) {
    const afterLogin = rest.replace(/^[^\s/?#@]*@/, "");
    const hasWordForPort = /^[\w.-]+:(?!\d*([/?#\s'":]|$))/.test(afterLogin);
    if (afterLogin.includes("@") || hasWordForPort) return index;
  }
  return undefined;
}

const LEFT_OUT = "... (the rest is left out, as it may show a password; percent-encode the one in this address)";

/**
 * Removes credentials from the output of a program that was given `argument`. kustomize and git split a login that is
 * not percent-encoded and print the pieces anywhere, so the output is cut off before such a login.
 */
export function outputWithoutCredentials(output: string, argument: string): string {
  const firstAddress = /https?:\//i.exec(output)?.index;
  const end = unencodedLoginIn(argument) === undefined ? unencodedLoginIn(output) : firstAddress;
  return output.slice(0, end).replace(/\S+/g, withoutCredentials) + (end === undefined ? "" : LEFT_OUT);
}
