/** An address ends at a space, or at the comma before the next one in `-f A,B`. */
const WEB_ADDRESSES = /https?:\/\/(?:(?!,https?:)\S)+/gi;

/** Takes the user, the password and the query out of each web address in a text. kustomize's `ref` stays. */
export function withoutCredentials(text: string): string {
  return text.replace(WEB_ADDRESSES, (address) => {
    if (!URL.canParse(address)) return address;
    const url = new URL(address);
    url.username = "";
    url.password = "";
    url.search = url.searchParams.has("ref") ? `ref=${url.searchParams.get("ref")}` : "";
    return url.href;
  });
}
