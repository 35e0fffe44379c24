import { beforeAll, describe, expect, test } from "vitest";
import type { KubeObject } from "../../shared/kube/objects.ts";
import { PODS } from "../../shared/kube/resources.ts";
import { claim, deployment, shell } from "../harness/apps.ts";
import { ok, sharedCluster, type TestNamespace } from "../harness/index.ts";
import { onClaim } from "../harness/node/servers.ts";
import { checksFile, inside, pathsOf, runUnder, SEARCH_TIME, type Search, search, trialsDuring } from "./hardening.ts";

const SERVE = "exec busybox httpd -f -p 8080 -h /etc";
const CHECK = "busybox wget -qO- http://127.0.0.1:8080/passwd | grep -q root";
const server = (script = SERVE) => ({
  ...shell(script),
  readinessProbe: { tcpSocket: { port: 8080 }, periodSeconds: 1 },
});

/** Many files, directories and processes, and after them a few writes and an open file that are easy to miss. */
const crowd = ({ files, directories, processes }) => `set -e
  mkdir -p /var/cache/files /var/cache/directories
  cd /var/cache/files; seq ${files} | xargs touch
  cd /var/cache/directories; seq ${directories} | xargs mkdir -p
  cd /; exec </dev/null >/dev/null 2>&1
  for _ in $(seq ${processes}); do sleep 9999 & done
  sleep 9999 >>/etc/group &
  for place in /aaa /opt/q /zzz; do mkdir -p $place; date >$place/f; done`;
const CROWDS = {
  small: { files: 2, directories: 2, processes: 2 },
  large: { files: 200_000, directories: 2000, processes: 400 },
};
const CROWD_JOB = `set -e; : >>/etc/group
  for place in /aaa /opt/q /zzz /var/cache/files /var/cache/directories; do mkdir -p $place; date >$place/f; done`;

// The kubelet rotates a log at 10 MiB.
const LONG_LOG = `yes $(printf %0999d 0) | head -n 9000; gosu app touch /tmp/switched; ${SERVE}`;

const LAST_FILE = "$(find /data -type f | tail -n 1)";
const FILL = `set -e; cd /data; chmod 777 .; umask 0; seq 60000 | xargs touch; chmod 600 ${LAST_FILE}`;

/** A change of content moves a file's change time, as does one of owner or mode. */
const FINGERPRINT = "find /data -exec stat -c '%n %u %g %a %s %Y %Z' {} + | sort | sha256sum";

describe("harden on large inputs and on claims", () => {
  let ns: TestNamespace, result: Search, trials: KubeObject[], before: string[];
  const fingerprints = () => Promise.all(["archive", "keeper"].map((app) => inside(ns, app, FINGERPRINT)));
  const keeper = deployment("keeper", onClaim("idle", "/data"));
  const available = () => ok(ns.kubectl("wait deployment --all --for=condition=Available --timeout=240s"));

  beforeAll(async () => {
    ns = await (await sharedCluster()).namespace();
    const ports = [{ containerPort: 8080, hostPort: 28080 }];
    await ns.apply(
      ...Object.keys(CROWDS).map((name) => deployment(name, { container: server(`: ${name}; ${SERVE}`) })),
      deployment("talker", { container: { image: "test.local/nginx:2", ...server(LONG_LOG) } }),
      claim("archive"),
      deployment("archive", onClaim("archive", "/data", { container: { ...server(), ports } })),
      claim("idle"),
      keeper,
    );
    await available();
    await Promise.all([
      ...Object.entries(CROWDS).map(([name, sizes]) => inside(ns, name, crowd(sizes))),
      inside(ns, "archive", FILL),
      inside(ns, "keeper", "echo kept >/data/note && chmod 600 /data/note && chown -R 1001:1001 /data"),
    ]);
    before = await fingerprints();

    // No pod mounts this claim now. One that did with the workload's fsGroup would change each file's group and mode.
    await ok(ns.kubectl("delete deployment keeper --cascade=foreground"));
    const idle = onClaim("idle", "/data", { container: server(), pod: { securityContext: { fsGroup: 2000 } } });
    await ns.apply(deployment("idle", { ...idle, spec: { replicas: 0 } }));

    const checks = checksFile({ "deployment/small": CHECK, "deployment/large": CHECK, "deployment/archive": CHECK });
    const searching = search(ns, ["--all", "--checks", checks]);
    trials = (await trialsDuring(ns, searching)).flat();
    result = await searching;
  }, SEARCH_TIME);

  test("reading a claim changes no byte, owner or mode in it, whether a pod mounts it or not", async () => {
    expect(await ns.list(PODS, "app=keeper")).toEqual([]);
    await ns.apply(keeper);
    expect(await fingerprints()).toEqual(before);
  });

  test("no trial takes a host port or can write to a workload's claim", () => {
    const canWrite = ({ persistentVolumeClaim: { claimName, readOnly } = {} }) =>
      ["archive", "idle"].includes(claimName) && !readOnly;
    expect(trials.length).toBeGreaterThan(0);
    expect(trials.flatMap(({ spec }) => spec.volumes ?? []).filter(canWrite)).toEqual([]);
    expect(JSON.stringify(trials.map(({ spec }) => spec))).not.toContain("hostPort");
  });

  test("among 200,000 files, 2,000 directories and 400 processes, the result is that of a few, or is not proved", () => {
    const [small, large] = [result.containers.small.needs, result.containers.large.needs];
    expect(small.proof.by, result.stderr).toBe("check");
    if (large.proof.by === "none") expect(result.stderr).toMatch(/not (be )?read/);
    else expect([large.runAsUser, pathsOf(large)], result.stderr).toEqual([small.runAsUser, pathsOf(small)]);
  });

  describe.concurrent("under its patch", () => {
    test("the crowded container can still write wherever it did", async () => {
      await runUnder(ns, result, "large");
      await inside(ns, "large", CROWD_JOB);
    });

    test("a container can still do what is denied only at the end of a long log", async () => {
      await runUnder(ns, result, "talker");
      await inside(ns, "talker", "test -e /tmp/switched");
    });

    test("a claim of 60,000 files with one that only root can read keeps its user", async () => {
      await runUnder(ns, result, "archive");
      expect(await inside(ns, "archive", `cat ${LAST_FILE} && stat -c %a ${LAST_FILE} && id -u`)).toBe("600\n0");
    });
  });
});
