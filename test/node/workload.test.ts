import { cpSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { DEPLOYMENTS, JOBS, PODS, REPLICA_SETS, SECRETS, SERVICES } from "../../shared/kube/resources.ts";
import { textOf } from "../../shared/kube/secret-data.ts";
import {
  accessFor,
  enforcing,
  examplePath,
  hasCorpus,
  loadImage,
  ok,
  repoPath,
  sharedCluster,
  tempDir,
  until,
} from "../harness/index.ts";
import { workload } from "../harness/workloads.ts";

const cluster = await sharedCluster();
const restricted = () => cluster.namespace({ labels: enforcing("restricted") });
const BUSYBOX = "--image busybox=test.local/busybox:1";

async function livePods(ns, name: string) {
  return (await ns.list(PODS, `app.kubernetes.io/name=${name}`)).filter(({ metadata }) => !metadata.deletionTimestamp);
}

async function page(ns, service: string): Promise<string> {
  const { clusterIP } = (await ns.get(SERVICES, service)).spec;
  return until(async () => (await fetch(`http://${clusterIP}:8080/`, { signal: AbortSignal.timeout(1000) })).text());
}

describe.concurrent("the examples", () => {
  test("hello serves its page", async () => {
    const ns = await restricted();
    await ok(ns.app(`apply -f ${repoPath("examples/hello")} ${BUSYBOX}`));
    expect(await page(ns, "hello")).toBe("Hello");
  });

  test("shop migrates first, rolls only what a change touches, and keeps its data through delete", async () => {
    const ns = await restricted();
    const cwd = tempDir();
    cpSync(repoPath("examples/shop"), cwd, { recursive: true });
    const args = `shop -f . ${BUSYBOX} --image redis=test.local/redis:1`;
    const uids = async (name: string) => (await livePods(ns, name)).map(({ metadata }) => metadata.uid).sort();
    const redis = async (...words: string[]) =>
      (
        await ok(ns.kubectl(["exec", "db-0", "--", "sh", "-c", 'redis-cli -e -a "$PASSWORD" "$@"', "sh", ...words]))
      ).trim();
    const password = async () => textOf(await ns.get(SECRETS, "db-auth"), "password");

    const first = await ns.app(`apply ${args}`, { cwd });
    await ok(first);
    expect(first.stderr).not.toContain("Warning");
    const [migration] = await ns.list(JOBS);
    const { creationTimestamp } = (await ns.get(DEPLOYMENTS, "web")).metadata;
    expect(Date.parse(migration.status.completionTime)).toBeLessThanOrEqual(Date.parse(creationTimestamp));
    expect([await redis("get", "schema"), await page(ns, "web")]).toEqual(["1", "Shop\n"]);
    const [db, web, made] = [await uids("db"), await uids("web"), await password()];

    await ok(ns.app(`apply ${args}`, { cwd }));
    expect(await ns.app(`diff ${args}`, { cwd })).toMatchObject({ code: 0, stdout: "" });
    expect([await uids("db"), await uids("web")]).toEqual([db, web]);
    expect((await ns.list(JOBS)).map(({ metadata }) => metadata.uid)).toEqual([migration.metadata.uid]);

    writeFileSync(join(cwd, "index.html"), "Sale");
    await ok(ns.app(`apply ${args}`, { cwd }));
    await until(async () => (await page(ns, "web")) === "Sale");
    expect(await uids("db")).toEqual(db);
    expect((await uids("web")).filter((uid) => web.includes(uid))).toEqual([]);

    await redis("set", "order", "42");
    await ok(ns.app("delete shop"));
    await ok(ns.app(`apply ${args} --set web.replicas=0`, { cwd }));
    expect(await uids("db")).not.toEqual(db);
    expect([await redis("get", "order"), await password()]).toEqual(["42", made]);
  });

  test.skipIf(!hasCorpus).each(["hello", "shop"])("%s is the shared example but for its images", (name) => {
    const text = (path: string) => readFileSync(path, "utf8").replace(/image: .*/g, "");
    expect(text(repoPath("examples", name, "app.yaml"))).toBe(text(examplePath(name, "app.yaml")));
  });

  test("tenant-control-plane answers over verified TLS, makes a ReplicaSet, and keeps its data through restart", async () => {
    const programs = ["kube-apiserver", "kube-controller-manager", "kube-scheduler"];
    await Promise.all([
      loadImage("test.local/etcd:1", ["etcd", "etcdctl"]),
      loadImage("test.local/control-plane:1", programs),
    ]);
    const swaps = programs.map((program) => `--image registry.k8s.io/${program}=test.local/control-plane:1`).join(" ");
    const ns = await restricted();
    const cwd = repoPath("examples/tenant-control-plane");
    await ok(ns.app(`apply tenant -f . ${swaps} --image registry.k8s.io/etcd=test.local/etcd:1 ${BUSYBOX}`, { cwd }));

    const { data } = await ns.get(SECRETS, "control-plane-certificate");
    const tenant = await accessFor({
      cluster: {
        server: `https://${(await ns.get(SERVICES, "control-plane")).spec.clusterIP}:6443`,
        "tls-server-name": `control-plane.${ns.name}.svc`,
        "certificate-authority-data": data["ca.crt"],
      },
      user: { "client-certificate-data": data["tls.crt"], "client-key-data": data["tls.key"] },
      namespace: "default",
    });
    await until(() => ok(tenant.kubectl("get namespace default")));
    await ok(tenant.kubectl("create deployment inner --image=a"));
    const replicaSet = await until(async () => (await tenant.list(REPLICA_SETS))[0]);

    const pods = async () =>
      [...(await livePods(ns, "etcd")), ...(await livePods(ns, "control-plane"))].map(({ metadata }) => metadata.uid);
    const [before, jobs] = [await pods(), await ns.list(JOBS)];
    await ok(ns.app("restart tenant"));
    expect((await pods()).filter((uid) => before.includes(uid))).toEqual([]);
    expect(await ns.list(JOBS)).toEqual(jobs);
    expect(await until(() => ok(tenant.kubectl("get replicasets -o jsonpath={.items[*].metadata.uid}")))).toBe(
      replicaSet.metadata.uid,
    );
  });
});

describe.concurrent("a Workload", () => {
  const quick = "image: test.local/busybox:1\npod: {terminationGracePeriodSeconds: 0}";

  test("whose job fails keeps its pods; the log is shown, and the Job stays", async () => {
    const ns = await restricted();
    const input = (script: string) => ({
      stdin: workload("web", `${quick}\nenv: {SCRIPT: "${script}"}\nbefore: {migrate: {command: [sh, -c, $(SCRIPT)]}}`),
    });
    await ok(ns.app("apply -f -", input("true")));
    const result = await ns.app("apply -f -", input("echo column is $((6 * 7)) wide; exit 3"));
    expect(result).toMatchObject({ code: 1, stderr: expect.stringContaining("column is 42 wide") });
    expect((await ns.get(DEPLOYMENTS, "web")).spec.template.spec.containers[0].env[0].value).toBe("true");
    expect(await ns.list(REPLICA_SETS)).toHaveLength(1);
    const failed = (await ns.list(JOBS)).find(({ status }) => !status.succeeded);
    expect(await ok(ns.kubectl(`logs job/${failed.metadata.name}`))).toContain("column is 42 wide");
  });

  test("of type Job runs after its before jobs, which run in order, and again only when it changes", async () => {
    const ns = await restricted();
    const input = (word: string) => ({
      stdin: workload(
        "task",
        `${quick}\ntype: Job\ncommand: [echo, ${word}]\nbefore: {schema: {command: [sleep, 1]}, data: {command: [true]}}`,
      ),
    });
    await ok(ns.app("apply -f -", input("one")));
    const jobs = await ns.list(JOBS);
    const [task, data, schema] = jobs;
    expect(schema.status.completionTime <= data.metadata.creationTimestamp).toBe(true);
    expect(data.status.completionTime <= task.metadata.creationTimestamp).toBe(true);
    await ok(ns.app("apply -f -", input("one")));
    expect(await ns.list(JOBS)).toEqual(jobs);
    await ok(ns.app("apply -f -", input("two")));
    expect(await ok(ns.kubectl("logs job/task"))).toBe("two\n");
  });

  test("sees its files with their bytes and modes, its writable paths, and a changed Secret", async () => {
    const ns = await restricted();
    const cwd = tempDir({ "run.sh": "#!/bin/sh\necho ran", "site/a b/c.bin": Buffer.from([0, 255, 10]) });
    const stdin = workload(
      "web",
      `${quick}
files: {/bin/run: {fromFile: run.sh}, /www: {fromFile: site}}
secrets: {auth: {token: {fromEnv: TOKEN}}}
mounts: {/etc/token: {secret: auth/token}}
init: {prepare: {command: [sh, -c, id -u > /cache/uid]}}
security: {profile: hardened, runAsUser: 1234, writable: [/cache]}`,
    );
    const inside = async (script: string) =>
      ok(ns.kubectl(["exec", (await livePods(ns, "web"))[0].metadata.name, "--", "sh", "-c", script]));
    await ok(ns.app("apply -f -", { stdin, cwd, env: { TOKEN: "one" } }));
    expect(await inside("run; base64 '/www/a b/c.bin'; cat /cache/uid /etc/token")).toBe("ran\nAP8K\n1234\none");
    await ok(ns.app("apply -f -", { stdin, cwd, env: { TOKEN: "two" } }));
    expect(await inside("cat /etc/token")).toBe("two");
  });
});
