import { readdirSync, readFileSync } from "node:fs";
import { loadAll } from "js-yaml";
import { beforeAll, describe, expect, test } from "vitest";
import { faultPath } from "../harness/files.ts";
import { hasCorpus, ok, sharedCluster, type TestNamespace, tempFile } from "../harness/index.ts";
import { TOOLS_IMAGE } from "../harness/node/servers.ts";
import {
  containersIn,
  harden,
  inside,
  pathsOf,
  rolledOut,
  runUnder,
  SEARCH_TIME,
  type Search,
  search,
} from "./hardening.ts";

const cluster = await sharedCluster();

/** The inputs that name a job: a command that has to succeed in the container, also once it is hardened. */
const FAULTS = (hasCorpus ? readdirSync(faultPath("harden")) : [])
  .filter((file) => file.endsWith(".yaml"))
  .map((file) => faultPath("harden", file))
  .flatMap((path) =>
    loadAll(readFileSync(path, "utf8")).map(({ kind, metadata: { name, annotations = {} } }) => ({
      path,
      kind,
      name,
      before: annotations["example.com/before"],
      job: annotations["example.com/job"],
    })),
  )
  .filter(({ job }) => job);

describe
  .skipIf(!hasCorpus)
  .concurrent("harden with no check, on inputs that are easy to get wrong", { timeout: SEARCH_TIME }, () => {
    describe("live workloads", () => {
      let ns: TestNamespace, result: Search;

      beforeAll(async () => {
        ns = await cluster.namespace();
        await ok(ns.kubectl(["apply", ...FAULTS.flatMap(({ path }) => ["-f", path])]));
        for (const { kind, name, before } of FAULTS) {
          await rolledOut(ns, `${kind}/${name}`);
          if (before) await inside(ns, name, before);
        }
        result = await search(ns, ["--all"]);
      }, SEARCH_TIME);

      test.each(FAULTS)("$name has a result, and does its job under it", async ({ name, job }) => {
        await runUnder(ns, result, name);
        await inside(ns, name, job);
      });

      test("the mount point of a token is no need", () => {
        expect(pathsOf(result.containers["token-reader"].needs).filter((path) => path.includes("/run"))).toEqual([]);
      });
    });

    test("a Job's container with a restart policy of its own is run to its end", async () => {
      const run = await harden(await cluster.namespace(), "-f", faultPath("harden/restart-rules.yaml"), "-o", "json");
      expect([run.code, containersIn(run).report?.needs], run.stderr).toMatchObject([
        0,
        { writable: ["/var/report"], proof: { by: "completion" } },
      ]);
    });

    test("a root that its author left writable is locked, and a CronJob's needs reach no Deployment with its labels", async () => {
      const ns = await cluster.namespace();
      const file = faultPath("shared-labels.yaml");
      const run = await harden(ns, "-f", file, "deployment/rw", "deployment/worker", "cronjob/worker-export");
      const flags = ["-n", ns.name, "--policy", tempFile(run.stdout), "--tools-image", TOOLS_IMAGE];
      const rendered = loadAll(await ok(ns.app(["render", "shop", "-f", file, ...flags])));
      const podOf = (name) => rendered.find(({ metadata }) => metadata.name === name).spec.template.spec;
      expect(podOf("rw").containers[0].securityContext.readOnlyRootFilesystem, run.stderr).toBe(true);
      expect(podOf("worker").containers[0].securityContext.runAsUser, run.stderr).toBeGreaterThan(0);
      expect(podOf("worker").securityContext?.fsGroup, run.stderr).toBeUndefined();
    });
  });
