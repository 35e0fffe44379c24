import { until } from "./until.ts";

/** Asks again and again until `work` has ended, and returns every answer. */
export async function answersDuring(
  work: Promise<unknown>,
  ask: () => Promise<string>,
  pace: { interval: number; timeout: number },
): Promise<string[]> {
  let isDone = false;
  const answers: string[] = [];
  await Promise.all([
    work.finally(() => (isDone = true)),
    until(async () => answers.push(await ask()) && isDone, pace),
  ]);
  return answers;
}
