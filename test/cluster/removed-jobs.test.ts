import { expect, test } from "vitest";
import { apply, job, json, names } from "../harness/apps.ts";
import { ok, sharedCluster, until } from "../harness/index.ts";

const cluster = await sharedCluster();
const statusOf = (ns) => json(ns.app("status shop -o json"));

test.concurrent("a Job that fails by losing its pod says so", async () => {
  const ns = await cluster.namespace();
  await ok(apply(ns, [job("once", { spec: { backoffLimit: 0 } })]));
  const pod = await until(async () => (await names(ns, "pods"))[0]);
  await ok(ns.kubectl(`delete ${pod}`));
  await ok(ns.kubectl("wait job/once --for=condition=Failed --timeout=60s"));
  const { causes } = await statusOf(ns);
  expect(causes[0].message).toContain(`its pod ${pod.replace("pod/", "")} is gone`);
});
