import { defineConfig } from "vitest/config";

const tier = (name: string, testTimeout: number) => ({
  test: { name, include: [`test/${name}/**/*.test.ts`], testTimeout, hookTimeout: 300_000 },
});

export default defineConfig({
  test: { projects: [tier("unit", 60_000), tier("cluster", 180_000), tier("node", 300_000)] },
});
