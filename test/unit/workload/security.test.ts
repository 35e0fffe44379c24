import { describe, expect, test } from "vitest";
import { recipeOf } from "../../../plugin/app/generated.ts";
import { templateOf } from "../../../plugin/app/templates.ts";
import { offline } from "../../harness/index.ts";
import { workload } from "../../harness/workloads.ts";
import { expansion, problems } from "./expansion.ts";

const NEEDS = "kubectl-app.dev/needs";
const text = (spec: string) => workload("web", `image: web:1\n${spec}`);
const web = (spec: string) => expansion(text(spec));
const needsOf = (object) => JSON.parse(templateOf(object).metadata.annotations?.[NEEDS] ?? "null");

describe("security", () => {
  test("a user and writable paths go on the pod, and are no needs", () => {
    const { get, pod, container } = web("security: {profile: hardened, runAsUser: 101, writable: [/run]}");
    expect(pod().securityContext).toEqual({ runAsUser: 101, runAsGroup: 101 });
    expect(container().volumeMounts).toMatchObject([{ mountPath: "/run" }]);
    expect(needsOf(get("Deployment"))).toBeNull();
  });

  test("the other needs are for the containers and jobs that run the Workload's image", () => {
    const { get } = web(`security: {writableCopy: [/srv], lowPorts: true, env: {UMASK: 022}}
init: {seed: {security: {lowPorts: false}}}
sidecars: {proxy: {image: proxy:1, security: {runAsUser: 7, capabilities: [CHOWN]}}, log: {image: log:1, security: baseline}}
before: {migrate: {security: {escalation: true}}, other: {image: other:1}}`);
    const ofImage = { writableCopy: ["/srv"], lowPorts: true, env: { UMASK: "022" } };
    expect(needsOf(get("Deployment"))).toEqual({
      web: ofImage,
      seed: { ...ofImage, lowPorts: false },
      proxy: { runAsUser: 7, capabilities: ["CHOWN"] },
      log: { profile: "baseline" },
    });
    expect(needsOf(get("Job/web-migrate"))).toEqual({ "web-migrate": { ...ofImage, escalation: true } });
    expect(needsOf(get("Job/web-other"))).toBeNull();
  });

  test("tighten and proof are the main container's alone, and fsGroup is the pod's", () => {
    const { get, pod } = web(`security: {runAsUser: 0, fsGroup: 9, tighten: true, proof: {by: check, image: web:1}}
storage: {/data: 1Gi}
init: {seed: {}}
before: {migrate: {}}`);
    const proof = { by: "check", image: "web:1" };
    expect(needsOf(get("StatefulSet"))).toEqual({ web: { runAsUser: 0, tighten: true, proof } });
    expect(needsOf(get("Job"))).toBeNull();
    expect(pod("StatefulSet").securityContext).toMatchObject({ fsGroup: 9, fsGroupChangePolicy: "OnRootMismatch" });
  });

  test("a sidecar's need that the core would ignore is refused", () => {
    const writable = JSON.stringify(Array.from({ length: 257 }, (_, at) => `/p${at}`));
    expect(problems(text(`sidecars: {log: {security: {profile: hardened, writable: ${writable}}}}`))).toEqual([
      expect.stringMatching(/sidecars\.log\.security\.writable.* at most 256/),
    ]);
  });

  test("a sidecar's and a job's own user wins over the Workload's", () => {
    const { pod } = web(`security: {runAsUser: 101}
sidecars: {proxy: {security: {runAsUser: 7}}}
before: {migrate: {security: {runAsUser: 8}}}`);
    expect(pod().initContainers[0].securityContext).toEqual({ runAsUser: 7, runAsGroup: 7 });
    expect(pod("Job").securityContext).toEqual({ runAsUser: 8, runAsGroup: 8 });
  });

  test("it wins over a written annotation field by field", () => {
    const written = { web: { profile: "baseline", capabilities: ["KILL"], lowPorts: true }, mesh: { runAsUser: 3 } };
    const { get } = web(`security: {profile: hardened, capabilities: [CHOWN]}
podAnnotations: {${NEEDS}: '${JSON.stringify(written)}'}`);
    expect(needsOf(get("Deployment"))).toEqual({
      web: { capabilities: ["CHOWN"], lowPorts: true },
      mesh: { runAsUser: 3 },
    });
  });

  test("the core gives a rendered pod those needs", async () => {
    const stdin = text(`security: {profile: hardened, runAsUser: 101, writableCopy: [/srv], lowPorts: true}
sidecars: {proxy: {image: proxy:1, security: {capabilities: [NET_BIND_SERVICE], env: {HOME: /tmp}}}}`);
    const { stdout, stderr } = await offline.app("render -f - -o json", { stdin });
    const { spec } = templateOf(JSON.parse(stdout).items.at(-1));
    expect(stderr).toBe("");
    expect(spec.securityContext.sysctls).toEqual([{ name: "net.ipv4.ip_unprivileged_port_start", value: "0" }]);
    expect(spec.containers[0].volumeMounts.map(({ mountPath }) => mountPath)).toContain("/srv");
    expect(spec.initContainers.at(-1)).toMatchObject({
      env: [{ name: "HOME", value: "/tmp" }],
      securityContext: { capabilities: { add: ["NET_BIND_SERVICE"] } },
    });
  });

  test.each([
    ["security: {capabilities: [CAP_CHOWN]}", "must be a capability such as CHOWN"],
    ["security: {writable: [/a/], writableCopy: [/a]}", "is a path that security already mounts"],
    ["init: {a: {security: {lowPort: true}}}", 'did you mean "lowPorts"?'],
    [`podAnnotations: {${NEEDS}: nothing}`, "must be JSON by container name"],
  ])("%s is refused", (spec, message) => expect(problems(text(spec))).toEqual([expect.stringContaining(message)]));
});

describe("a certificate's lifetimes", () => {
  test("are in the recipes only where they are given", () => {
    const given = web("certificate: {path: /tls, lifetime: 90s, caLifetime: 1h}").get;
    expect(recipeOf(given("Secret/web-certificate")).certificate.lifetime).toBe("90s");
    expect(recipeOf(given("Secret/shop-ca"))).toEqual({ version: 1, authority: true, lifetime: "1h" });
    expect(JSON.stringify(web("certificate: {path: /tls}").objects)).not.toContain("lifetime");
  });

  test.each([
    [text("certificate: {path: /tls, lifetime: 500ms}"), "must be a duration from 1s"],
    [text("certificate: {path: /tls, lifetime: 1h, days: 2}"), "has both days and lifetime"],
    [
      text("certificate: {path: /tls, caLifetime: 1h}") +
        workload("api", "image: a\ncertificate: {path: /tls, caLifetime: 2h}"),
      "differs from that of Workload web",
    ],
  ])("%j is refused", (input, message) => expect(problems(input)).toEqual([expect.stringContaining(message)]));
});
