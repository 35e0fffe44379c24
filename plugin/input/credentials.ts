/** An address ends at the comma before the next one in `-f A,B`. It may hold spaces. */
const WEB_ADDRESSES = /https?:\/(?:(?!,https?:).)+/gis;
/** In a message, all up to the next address or the end of the line may belong to one. kustomize halves the slashes. */
const ADDRESSES_IN_TEXT = /(https?:\/+)((?:(?!https?:\/).)*)/gi;
/** An address that has a host where a URL has it. A "/", "?" or "#" in a password would put a part of that there. */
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

/** Where the first address starts whose login may be one that is not percent-encoded. */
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
 * The same for the output of a program that was given `argument`. kustomize and git cut a login that is not
 * percent-encoded into pieces, and print these in places that nothing marks. So the output ends before such a login.
 */
export function outputWithoutCredentials(output: string, argument: string): string {
  const firstAddress = /https?:\//i.exec(output)?.index;
  const end = unencodedLoginIn(argument) === undefined ? unencodedLoginIn(output) : firstAddress;
  return output.slice(0, end).replace(/\S+/g, withoutCredentials) + (end === undefined ? "" : LEFT_OUT);
}
