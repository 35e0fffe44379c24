import { readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { ok, repoPath, sharedCluster, tempDir } from "../harness/index.ts";
import { follow, missingFrom } from "./guides.ts";
import { inside, LOCKED_DOWN, LOCKS, SEARCH_TIME } from "./hardening.ts";

const cluster = await sharedCluster();
// A cluster has one webhook, so webhook.test.ts follows that guide.
const GUIDES = readdirSync(repoPath("docs/guides")).filter((name) => name !== "webhook.md");

test("a shown line has to be in the output, in its place, but for names and times", () => {
  const output = "pod web-5f8-c5x   exited with code 1, twice\nrolled back to revision 4\n";
  const shown = ["pod web-6d5-x2k exited with code 1, ...", "rolled back to revision 4"];
  expect(missingFrom(output, shown)).toEqual([]);
  expect(missingFrom(output, shown.toReversed())).toEqual([shown[0]]);
  expect(missingFrom(output, ["rolled back to revision 3", "rolled back"])).toHaveLength(2);
});

describe.concurrent("the commands do what the page shows", { timeout: SEARCH_TIME }, () => {
  test.for(GUIDES)("in the guide %s", async (name) => follow(`docs/guides/${name}`, await cluster.namespace()));

  test("in the README, given a release", async () => {
    const [ns, cwd] = [await cluster.namespace(), tempDir()];
    await ok(ns.helm("create shop", { cwd }));
    rmSync(join(cwd, "shop/templates/tests"), { recursive: true });
    const values = "image.repository=test.local/nginx,image.tag=2,podLabels.app=shop";
    await ok(ns.helm(`install shop ./shop --set ${values} --wait`, { cwd }));
    await follow("README.md", ns, cwd);
    expect(await inside(ns, "shop", LOCKS)).toMatch(LOCKED_DOWN);
  });
});
