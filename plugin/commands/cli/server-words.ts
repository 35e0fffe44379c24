/**
 * Whether these arguments start the server, rather than a `webhook` command. Only `--url` does: pods run the bundle.
 */
export function meansServer(words: string[]): boolean {
  return words.some((word) => /^--url(=|$)/.test(word));
}
