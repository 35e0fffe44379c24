import { load } from "js-yaml";
import { describe, expect, test } from "vitest";
import { PODS, SECRETS } from "../../shared/kube/resources.ts";
import { enforcing, ok, sharedCluster, tempFile, until } from "../harness/index.ts";
import { checkFlags, checkOf, deploymentOf, TOOLS_IMAGE } from "../harness/node/servers.ts";
import { HARDEN, harden, leftIn, needsIn, TRIALS } from "./hardening.ts";

const cluster = await sharedCluster();

/** Each list of trial pods that is seen while the command runs. */
async function watched(ns, args) {
  const running = ns.startApp([...HARDEN, ...args]);
  const sightings = [];
  await until(async () => sightings.push(await ns.list(PODS, TRIALS)) && running.child.exitCode !== null, {
    timeout: 900_000,
    interval: 500,
  });
  return { ...(await running.done), sightings };
}

describe.concurrent("harden", { timeout: 900_000 }, () => {
  test("it takes a JVM, an interpreter with workers, a daemon that has to stay root and an image with no shell", async () => {
    const ns = await cluster.namespace();
    const servers = ["java", "php-fpm", "sshd", "shell-less"] as const;
    await ns.apply(...servers.map((server) => deploymentOf(server, server, 0)));
    const run = await harden(ns, "--all", "-o", "json", checkFlags(servers));
    expect(needsIn(run), run.stderr).toEqual({
      java: { writable: ["/opt/app/logs"] },
      "php-fpm": { writable: ["/run/php", "/var/lib/php/sessions"] },
      sshd: {
        runAsUser: 0,
        capabilities: expect.arrayContaining(["SETGID", "SETUID", "SYS_CHROOT"]),
        lowPorts: true,
        writableCopy: ["/run"],
      },
      "shell-less": {},
    });
  });

  test("with only edit, in a namespace that enforces restricted, it finds the needs with no control", async () => {
    const ns = await cluster.namespace({ labels: enforcing("restricted") });
    await ns.apply(deploymentOf("nginx", "nginx", 0), deploymentOf("postgres", "postgres", 0));
    const run = await harden(await ns.user({ role: "edit" }), "--all", "-o", "json", checkFlags(["nginx", "postgres"]));
    expect(needsIn(run), run.stderr).toMatchObject({
      nginx: { lowPorts: true, writable: ["/run", "/var/lib/nginx"] },
      postgres: { runAsUser: 999, writableCopy: ["/var/lib/postgresql/data"] },
    });
    expect([run.code, run.stderr]).toEqual([
      0,
      expect.stringContaining("how it behaves as written, since such a pod is refused"),
    ]);
  });

  test("a live database keeps the user that owns its claim, which no trial mounts", async () => {
    const ns = await cluster.namespace();
    const { spec, ...deployment } = deploymentOf("postgres", "db");
    Object.assign(spec.template.spec.containers[0], {
      ports: [{ containerPort: 5432, hostPort: 25432 }],
      volumeMounts: [{ name: "data", mountPath: "/var/lib/postgresql/data" }],
      readinessProbe: { tcpSocket: { port: 5432 }, periodSeconds: 1 },
    });
    const claim = {
      metadata: { name: "data" },
      spec: { accessModes: ["ReadWriteOnce"], resources: { requests: { storage: "1Gi" } } },
    };
    await ns.apply({
      ...deployment,
      kind: "StatefulSet",
      spec: { ...spec, serviceName: "db", volumeClaimTemplates: [claim] },
    });
    await ok(ns.kubectl("rollout status statefulset/db --timeout=240s"));

    const { code, stdout, stderr, sightings } = await watched(ns, [
      "statefulset/db",
      "-o",
      "patch",
      "--check",
      checkOf("postgres"),
    ]);
    expect(stderr).toMatch(/runAsUser 999 +this user can use the data in volume data/);
    expect([code, stderr]).toEqual([1, expect.stringContaining("in the way of baseline: ports.hostPort is 25432")]);
    expect(sightings.flat().length).toBeGreaterThan(0);
    expect(JSON.stringify(sightings.flat().map(({ spec }) => spec))).not.toMatch(/persistentVolumeClaim|hostPort/);

    await ok(ns.kubectl(["patch", "statefulset", "db", "--patch-file", tempFile(stdout)]));
    await ok(ns.kubectl("rollout status statefulset/db --timeout=240s"));
    const script = `id -u; psql -h 127.0.0.1 -U postgres -Atc "select count(*) from pg_tables where tablename = 't'"`;
    expect(await ok(ns.kubectl(["exec", "db-0", "-c", "db", "--", "sh", "-c", script]))).toBe("999\n0\n");
  });

  test("a Workload that is not deployed is tried with its Secret, one pod at a time, and its overlay applies", async () => {
    const ns = await cluster.namespace();
    const file = tempFile(
      `
apiVersion: kubectl-app.dev/v1
kind: Workload
metadata: {name: web}
spec:
  image: ${TOOLS_IMAGE}
  command: [sh, -c, 'trap exit TERM; mkdir -p /www && echo "$TOKEN" >/www/index.html && httpd -p 8080 -h /www && sleep 999 & wait']
  ports: {http: 8080}
  secrets: {auth: {token: {generate: 8}}}
  env: {TOKEN: {secret: auth/token}}
  init:
    prepare: {command: [sh, -c, "mkdir -p /state && touch /state/ready"]}
  sidecars:
    cache: {image: test.local/memcached:2}
  pod: {terminationGracePeriodSeconds: 1}
`,
    );
    const { code, stdout, stderr, sightings } = await watched(ns, [
      "-f",
      file,
      "--check",
      "wget -qO- http://127.0.0.1:8080/ | grep -E '^.{8}$'",
    ]);
    expect([code, load(stdout).spec], stderr).toMatchObject([
      0,
      {
        init: { prepare: { security: { writable: ["/state"] } } },
        sidecars: { cache: { security: { profile: "hardened" } } },
      },
    ]);
    expect(Math.max(...sightings.map((pods) => pods.length))).toBe(1);
    expect([await leftIn(ns), await ns.list(SECRETS)]).toEqual([[], []]);

    await ok(ns.app(["apply", "-f", file, "-f", tempFile(stdout)]));
    expect(
      await ok(ns.kubectl(["exec", "deployment/web", "-c", "web", "--", "sh", "-c", "id -u; touch /x 2>&1; ls /www"])),
    ).toMatch(/^65532\n.*Read-only.*\nindex.html/);
    expect((await harden(ns, "deployment/web")).stderr).toMatch(/belongs to app web.* -f/);
  });

  test("after SIGKILL the trial pods end by themselves, and the next run removes them", async () => {
    const ns = await cluster.namespace();
    const running = ns.startApp([...HARDEN, "--image", TOOLS_IMAGE, "--timeout=15s"]);
    await running.reaches(async () =>
      (await ns.list(PODS, TRIALS)).some(({ spec }) => spec.restartPolicy === "Always"),
    );
    await running.stop("SIGKILL");
    const phases = async () => (await ns.list(PODS, TRIALS)).map(({ status }) => status.phase);
    await until(async () => (await phases()).every((phase) => phase === "Failed" || phase === "Succeeded"), {
      timeout: 240_000,
      interval: 1000,
    });
    expect(await phases()).toContain("Failed");
    await harden(ns, "--image", "test.local/absent:1");
    expect(await leftIn(ns)).toEqual([]);
  });
});
