import { corpusPath, hasCorpus } from "../files.ts";

export function setup(): void {
  if (hasCorpus) return;
  if (process.env.CI) throw new Error(`CI needs the corpus at ${corpusPath()} and the examples beside it`);
  console.warn(`Notice: there is no corpus at ${corpusPath()}, so the tests that read it are skipped.`);
}
