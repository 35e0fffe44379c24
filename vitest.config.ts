import { availableParallelism } from "node:os";
import { defineConfig } from "vitest/config";
import { SlowestFirst } from "./test/harness/vitest/slowest-first.ts";

const harness = "test/harness/vitest";

const tier = (name: string, testTimeout: number, globalSetup: string[] = []) => ({
  test: {
    name,
    include: [`test/${name}/**/*.test.ts`],
    globalSetup,
    setupFiles: [`${harness}/after-each-file.ts`],
    // No test replaces a module, so the files of one worker can share what they import.
    isolate: false,
    testTimeout,
    hookTimeout: 300_000,
  },
});

export default defineConfig({
  test: {
    globalSetup: [`${harness}/corpus.ts`],
    // Tests mostly wait for a cluster, so there are more workers than cores.
    maxWorkers: Math.min(availableParallelism() + 1, 8),
    sequence: { sequencer: SlowestFirst },
    projects: [
      tier("unit", 60_000),
      tier("cluster", 180_000, [`${harness}/cluster-tier.ts`]),
      tier("long", 180_000, [`${harness}/cluster-tier.ts`]),
      tier("node", 300_000, [`${harness}/node-tier.ts`]),
    ],
  },
});
