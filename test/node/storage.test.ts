import { expect, test } from "vitest";
import { PODS } from "../../shared/kube/resources.ts";
import { ok, sharedCluster, until } from "../harness/index.ts";
import { workload } from "../harness/workloads.ts";

const cluster = await sharedCluster();

test.concurrent.each([
  ["as its image starts it", ""],
  ["with its data at the top", 'container: {volumeMounts: [{mountPath: /var/lib/postgresql/data, subPath: ""}]}'],
  ["under restricted", "security: {profile: restricted, runAsUser: 999}\nenv: {PGDATA: /var/lib/postgresql/data/pg}"],
])("PostgreSQL with storage keeps its rows when its pod is replaced, %s", async (_, spec) => {
  const ns = await cluster.namespace();
  const stdin = workload(
    "db",
    `image: test.local/postgres:2\nports: {postgres: 5432}\nstorage: {/var/lib/postgresql/data: 1Gi}\n${spec}`,
  );
  const sql = (text: string) =>
    until(() => ok(ns.kubectl(["exec", "db-0", "--", "psql", "-h", "127.0.0.1", "-U", "postgres", "-qAtc", text])));
  await ok(ns.app("apply -f -", { stdin }));
  await sql("create table if not exists t as select 42 as n; table t");
  const first = (await ns.get(PODS, "db-0")).metadata.uid;

  await ok(ns.app("restart db"));
  expect((await ns.get(PODS, "db-0")).metadata.uid).not.toBe(first);
  expect((await sql("table t")).trim()).toBe("42");
});
