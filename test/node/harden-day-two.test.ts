import { expect, test } from "vitest";
import { claim, cronJob, field, manifests, service, shell, statefulSet } from "../harness/apps.ts";
import { enforcing, offline, ok, sharedCluster, tempFile, uniqueName, until } from "../harness/index.ts";
import { checkOf, deploymentOf, onClaim, TOOLS_IMAGE } from "../harness/node/servers.ts";
import { answersDuring } from "../harness/requests.ts";
import { checksFile, inside, LOCKED_DOWN, LOCKS, pathsOf, rolledOut, SEARCH_TIME, search } from "./hardening.ts";

const web = (tag) => [
  deploymentOf("nginx", "web", 1, {
    container: {
      image: `test.local/nginx:${tag}`,
      readinessProbe: { httpGet: { port: 80 }, periodSeconds: 1, timeoutSeconds: 10 },
      lifecycle: { preStop: { sleep: { seconds: 3 } } },
    },
    pod: { terminationGracePeriodSeconds: 5 },
  }),
  service("web", { ports: [{ port: 80 }] }),
];

const STORES = [
  statefulSet("db", {
    container: {
      image: "test.local/postgres:2",
      readinessProbe: { tcpSocket: { port: 5432 }, periodSeconds: 1 },
      volumeMounts: [{ name: "data", mountPath: "/var/lib/postgresql/data" }],
    },
    spec: { volumeClaimTemplates: [{ metadata: { name: "data" }, spec: claim("data").spec }] },
  }),
  claim("backups"),
  cronJob("backup", {
    ...onClaim("backups", "/out", { container: shell("date >>/out/log && wc -l </out/log") }),
    spec: {},
  }),
];

const shop = (tag) => tempFile(manifests([...web(tag), ...STORES]));
const TOOLS = ["--tools-image", TOOLS_IMAGE];
const sql = (ns, text) => inside(ns, "db", `psql -h 127.0.0.1 -U postgres -qAtc '${text}'`);

/** The policy stays in a file, since a cluster has policies only while the webhook is installed. */
async function applyUnder(ns, file, policy, ...flags) {
  const stdin = await ok(ns.app(["render", "shop", "-f", file, "-n", ns.name, "--policy", policy, ...TOOLS]));
  await ok(ns.app(["apply", "shop", "-f", "-", ...TOOLS, ...flags], { stdin }));
}

function hardenShop(ns, file, policy) {
  const checks = checksFile({ "deployment/web": checkOf("nginx"), "statefulset/db": checkOf("postgres") });
  return search(ns, ["-f", file, "deployment/web", "statefulset/db", "cronjob/backup", "--checks", checks], policy);
}

/** Runs the CronJob, and returns how many runs its claim has on record. */
async function backUp(ns) {
  const name = uniqueName("backup");
  await ok(ns.kubectl(`create job ${name} --from=cronjob/backup`));
  await ok(ns.kubectl(`wait job/${name} --for=condition=Complete --timeout=120s`));
  const runs = Number(await ok(ns.kubectl(`logs job/${name}`)));
  await ok(ns.kubectl(`delete job ${name} --cascade=foreground`));
  return runs;
}

/** The gate in CI, which has no cluster. Each risk is given as "WORKLOAD RULE". */
async function gate(ns, file, policy) {
  const flags = ["-n", ns.name, "--policy", policy, "--check", "-o", "json"];
  const { code, stdout } = await offline.app(["audit", "-f", file, ...flags]);
  const risks = JSON.parse(stdout).workloads.flatMap(({ name, findings }) =>
    findings.filter(({ type }) => type === "risk").map(({ rule }) => `${name} ${rule}`),
  );
  return { code, risks };
}

test("a shop stays hardened through enforcement, a new tag and a second namespace", {
  timeout: SEARCH_TIME,
}, async () => {
  const cluster = await sharedCluster();
  const ns = await cluster.namespace();
  await ok(ns.app(["apply", "shop", "-f", shop(2)]));
  await sql(ns, "create table if not exists orders as select 42 as n");
  expect(await backUp(ns)).toBe(1);

  const first = await hardenShop(ns, shop(2));
  expect(first.code, first.stderr).toBe(0);
  expect(first.containers).toMatchObject({
    web: { needs: { proof: { by: "check", image: "test.local/nginx:2" } } },
    db: { needs: { runAsUser: 999, proof: { by: "check" } } },
    backup: { needs: { proof: { by: "completion" } } },
  });

  await ok(ns.kubectl(`label namespace ${ns.name} pod-security.kubernetes.io/enforce=restricted`));
  await applyUnder(ns, shop(2), first.policy);
  for (const app of ["web", "db"]) expect(await inside(ns, app, LOCKS), app).toMatch(LOCKED_DOWN);
  expect([await sql(ns, "table orders"), await backUp(ns)]).toEqual(["42", 2]);

  // The next tag needs one more directory.
  const webFile = (tag) => tempFile(manifests(web(tag)));
  expect(await gate(ns, webFile(2), first.policy)).toEqual({ code: 0, risks: [] });
  expect(await gate(ns, webFile(3), first.policy)).toEqual({ code: 1, risks: ["web unproved-image"] });

  const next = await hardenShop(ns, shop(3), first.policy);
  expect(next.code, next.stderr).toBe(0);
  expect(pathsOf(next.containers.web.needs), next.stderr).toEqual(
    [...pathsOf(first.containers.web.needs), "/var/cache/nginx"].sort(),
  );
  for (const name of ["db", "backup"]) expect(next.containers[name].needs).toEqual(first.containers[name].needs);
  expect(await gate(ns, webFile(3), next.policy)).toEqual({ code: 0, risks: [] });

  const url = `http://${await field(ns, "service/web", ".spec.clusterIP")}/`;
  const ask = () => fetch(url, { headers: { connection: "close" } }).then((answer) => answer.text(), String);
  await until(async () => (await ask()) === "hello\n");
  const upgrade = applyUnder(ns, shop(3), next.policy).then(() =>
    until(async () => !(await ok(ns.kubectl("get pods -l app=web"))).includes("Terminating"), { interval: 500 }),
  );
  expect([...new Set(await answersDuring(upgrade, ask, { interval: 50, timeout: 300_000 }))]).toEqual(["hello\n"]);
  await inside(ns, "web", "test -d /var/cache/nginx/pages");

  // On new volumes, each workload works, or the audit has said that it may not.
  const staging = await cluster.namespace({ labels: enforcing("restricted") });
  const { policy } = await hardenShop(staging, shop(3), next.policy);
  const { risks } = await gate(staging, shop(3), policy);
  expect(["db new-volume", "backup new-volume"]).toEqual(expect.arrayContaining(risks));
  await applyUnder(staging, shop(3), policy, "--no-wait");
  await rolledOut(staging, "deployment/web");
  if (!risks.includes("db new-volume")) await inside(staging, "db", checkOf("postgres"));
  if (!risks.includes("backup new-volume")) expect(await backUp(staging)).toBe(1);
});
