import { BaseSequencer, type TestSpecification } from "vitest/node";

/** These mostly wait for pods, for minutes. One that started last would run on alone. */
const SLOWEST = /test\/node\/(webhook|workload|day-two|refresh|guides|harden.*)\.test\.ts$/;

/** Vitest starts the largest files first, unless an earlier run has left their times. */
export class SlowestFirst extends BaseSequencer {
  override async sort(files: TestSpecification[]): Promise<TestSpecification[]> {
    const rank = ({ moduleId }: TestSpecification): number => (SLOWEST.test(moduleId) ? 0 : 1);
    return (await super.sort(files)).sort((a, b) => rank(a) - rank(b));
  }
}
