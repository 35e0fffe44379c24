/** Whether `kubectl-app-webhook` is to be the server. That is meant only with `--url`: pods run its bundle. */
export function meansServer(words: string[]): boolean {
  return words.some((word) => /^--url(=|$)/.test(word));
}
