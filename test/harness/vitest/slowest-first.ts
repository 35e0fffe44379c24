import { BaseSequencer, type TestSpecification } from "vitest/node";

/** In the order of their start. The refresher's and the webhook's certificates expire as they run, so those go before the node is busy. */
const FIRST = [/test\/node\/(refresh|webhook)\.test\.ts$/, /test\/node\/(day-two|workload|guides|harden.*)\.test\.ts$/];

/**
 * Starts the files that take minutes first: one that started last would run on alone. Vitest itself goes by size,
 * unless an earlier run has left the times.
 */
export class SlowestFirst extends BaseSequencer {
  override async sort(files: TestSpecification[]): Promise<TestSpecification[]> {
    const rank = ({ moduleId }: TestSpecification): number =>
      [...FIRST, /./].findIndex((pattern) => pattern.test(moduleId));
    return (await super.sort(files)).sort((a, b) => rank(a) - rank(b));
  }
}
