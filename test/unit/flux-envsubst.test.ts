import { readFileSync } from "node:fs";
import { loadAll } from "js-yaml";
import { describe, expect, test } from "vitest";
import { findFlux, offline, ok, repoPath, run } from "../harness/index.ts";
import { workload } from "../harness/workloads.ts";

const flux = await findFlux();

const WITH_SCRIPTS = workload(
  "web",
  `image: web:1
waitFor: ["db:5432", "[::1]:80", "https://api/ready"]
security: {profile: hardened, writableCopy: [/srv]}
before: {migrate: {}}`,
);

const OUTPUTS = {
  "the containers that wait and copy": () => ok(offline.app("render -f -", { stdin: WITH_SCRIPTS })),
  "the webhook": () => ok(offline.app("webhook install --dry-run")),
  "the webhook's alerts": async () => readFileSync(repoPath("manifests/monitoring/monitoring.yaml"), "utf8"),
};

describe.concurrent.each([[[]], [["--strict"]]])("flux envsubst %j leaves whole", (flags) => {
  test.each(Object.entries(OUTPUTS))("%s", async (_, print) => {
    const stdin = await print();
    expect(loadAll(stdin).length).toBeGreaterThan(1);
    expect(loadAll(await ok(run(flux, ["envsubst", ...flags], { stdin })))).toEqual(loadAll(stdin));
  });
});
