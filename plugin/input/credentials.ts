/** An address ends at the comma before the next one in `-f A,B`. It may hold spaces. */
const WEB_ADDRESSES = /https?:\/\/(?:(?!,https?:).)+/gis;

/** Takes the user, the password and the query out of each web address in an argument. kustomize's `ref` stays. */
export function withoutCredentials(argument: string): string {
  return argument.replace(WEB_ADDRESSES, (address) => {
    if (!URL.canParse(address)) return address;
    const url = new URL(address);
    url.username = "";
    url.password = "";
    url.search = url.searchParams.has("ref") ? `ref=${url.searchParams.get("ref")}` : "";
    return url.href;
  });
}

/** The same for each word of another program's output. */
export function outputWithoutCredentials(output: string): string {
  return output.replace(/\S+/g, withoutCredentials);
}
