import { symlinkSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { specSchema } from "../../../plugin/workload/schema/workload.ts";
import { tempDir } from "../../harness/index.ts";
import { workload } from "../../harness/workloads.ts";
import { expansion, problems } from "./expansion.ts";

const web = (spec: string) => workload("web", `image: web:1\n${spec}`);

test("every problem is reported at once, with its place and a suggestion", () => {
  const input =
    web(`replica: 2
ports: {http: 8080}
health: {http: /, port: htp}
secrets: {auth: {password: {generate: 32}}}
env:
  A: {secret: auth/pasword}
  B: [b]`) +
    workload("a", "extends: b") +
    workload("b", "extends: a") +
    workload("worker", "extends: wbe");
  expect(problems(input)).toEqual([
    'app.yaml:6:3: unknown field "replica" in Workload web; did you mean "replicas"?',
    'app.yaml:8:21: health.port in Workload web names no TCP port: "htp"; did you mean "http"?',
    'app.yaml:11:9: env.A.secret in Workload web names no key of Secret auth: "pasword"; did you mean "password"?',
    "app.yaml:12:5: env.B in Workload web must be text or a map, not a list",
    "app.yaml:18:3: extends in Workload a makes a cycle: a -> b -> a; remove one of these links",
    "app.yaml:24:3: extends in Workload b makes a cycle: b -> a -> b; remove one of these links",
    'app.yaml:30:3: extends in Workload worker names no Workload: "wbe"; did you mean "web"?',
  ]);
});

test.each([
  ["port: {http: 80}\nexpose: {host: a.b}", 'unknown field "port" in Workload web; did you mean "ports"?'],
  ["nodeSelector: {a: b}", 'did you mean "pod.nodeSelector"?'],
  ["sidecars: {a: {imag: b}}", 'unknown field "imag" in sidecars.a of Workload web; did you mean "image"?'],
  ["type: deployment", 'did you mean "Deployment"?'],
  ["security: restrictd", 'did you mean "restricted"?'],
  ["replicas: 1.5", "must be a whole number, not a fraction"],
  ["ports: [80]", "must be a map, not a list"],
  ["ports: {http: 70000}", "must be a port from 1 to 65535"],
  ["ports: {a: 53/icmp}", "such as 8080 or 53/udp"],
  ["ports: {my_port: 80}", "has a name that must be at most 15"],
  ["ports: {a: 80, b: 80}", "repeats port 80/TCP"],
  ["resources: {memory: 1GB}", "must be a quantity"],
  ["resources: {memroy: 1Gi}", 'did you mean "memory"?'],
  ["env: {A: {secret: a}}", "must be NAME/KEY"],
  ["env: {A: {secret: a/b, field: c}}", "has both secret and field"],
  ["env: {__proto__: a}", "has a name that cannot be used"],
  ["secrets: {db-auth: {a: {generate: 8}}}\nmounts: {/a: {secret: db-atuh}}", 'did you mean "db-auth"?'],
  ["secrets: {a: {b: {fromEnv: constructor}}}", "needs the variable constructor, which is not set"],
  ["files: {/a: {fromFile: nowhere}}", "nowhere: no such file or directory"],
  ["files: {/a: {text: a, mode: 644}}", "must be octal with a leading zero"],
  ["files: {/a: {text: a, mode: 400}}", "must be octal with a leading zero"],
  ["files: {a: a}", "must be an absolute path"],
  ["files: {/data/: a}\nstorage: {/data: 1Gi}", "is a path that storage already mounts"],
  ["storage: {/a/b: 1Gi, /a-b: 1Gi}", 'would share the claim "a-b"'],
  ["storage: {/a: 10}", "must be text or a map"],
  ["storage: {/a: 1Gi}\ntype: Deployment", "is for a StatefulSet, and this is a Deployment"],
  ["type: CronJob", "a CronJob needs one"],
  ["type: DaemonSet\nreplicas: 2", "is for a Deployment or StatefulSet"],
  ["schedule: nightly", "must be five cron fields"],
  ["strategy: OnDelete", "cannot be OnDelete for a Deployment"],
  ["strategy: Recreate\ntype: StatefulSet", "cannot be Recreate for a StatefulSet"],
  ["strategy: {partition: 1}", "is not for a Deployment"],
  ["strategy: {type: Recreate, maxSurge: 1}", "is for RollingUpdate"],
  ["strategy: {maxSurge: 0%, maxUnavailable: 0}", "could never replace a pod"],
  ["replicas: 2\nautoscale: {max: 3}", "takes the place of replicas"],
  ["autoscale: {min: 4, max: 3}", "must not be more than max"],
  ["autoscale: {min: 4}", "autoscale.max in Workload web is missing"],
  ["health: {http: /}", "needs a TCP port"],
  ["ports: {a: 80}\nexpose: {host: a.b, port: 81}", 'names no TCP port: "81"'],
  ["ports: {a: 80}\nexpose: {host: 'https://a.b'}", "with no scheme or port"],
  ["ports: {a: 80}\nservice: false\nexpose: {host: a.b}", "needs a Service"],
  ["waitFor: [db]", "must be HOST:PORT"],
  ["permissions: [{resources: [pods]}]", "needs verbs"],
  ["permissions: [{clusterRole: admin, verbs: [get]}]", "grants a whole role"],
  ["init: {web: {}}", "has the name of another container"],
  ["podLabels: {app.kubernetes.io/name: a}", "select its pods"],
  ["patches: {Deploymnet: {}}", 'did you mean "Deployment"?'],
  ["extends: web", "makes a cycle: web -> web"],
])("%j is one problem: %s", (spec, message) => {
  const found = problems(web(spec));
  expect(found).toEqual([expect.stringContaining(message)]);
  expect(found[0]).toMatch(/^app\.yaml:\d+:\d+: /);
});

test("a misspelled image is not also reported as missing", () => {
  expect(problems(workload("web", "imge: a"))).toEqual([expect.stringContaining('did you mean "image"?')]);
  expect(problems(workload("web", "replicas: 1"))).toEqual([
    expect.stringContaining("image in Workload web is missing"),
  ]);
});

test("an overlay under a misspelled name is not taken for a Workload of its own", () => {
  expect(problems([web(""), workload("wbe", "replicas: 2")])[0]).toContain('For an overlay, did you mean "web"?');
});

test("a name that Kubernetes would refuse for the type is refused here", () => {
  expect(problems(workload("a".repeat(53), "image: a\nschedule: '@daily'"))[0]).toContain("at most 52 characters");
  expect(problems(workload("1st", "image: a\nports: {a: 1}"))[0]).toContain("must start with a letter");
  expect(problems(workload("Web", "image: a"))[0]).toContain("lower-case");
});

test("a password in the wrong place is not repeated in the error", () => {
  const found = problems(web("secrets: {a: {b: hunter2}}\nregistry: {username: me, password: hunter2}"));
  expect(found).toHaveLength(2);
  expect(found.join()).not.toContain("hunter2");
});

test("a Secret from outside the app may be used, and with existing even one that looks like a typo", () => {
  const env = "env: {A: {secret: vault-made/a}, B: {secret: db2-auth/a, existing: true}}";
  expect(problems(web(`secrets: {db-auth: {a: {generate: 8}}}\n${env}`))).toEqual([]);
});

test("the keys of a plain ConfigMap in the app are checked too", () => {
  const plain = "{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {level: a}}";
  expect(problems(web("env: {A: {configMap: settings/levle}}") + plain)[0]).toContain('did you mean "level"?');
});

test("an empty variable is no credential", () => {
  expect(problems(web("secrets: {a: {b: {fromEnv: B}}}"), { env: { B: "" } })[0]).toContain("which is empty");
});

test("files past 1 MiB, and a directory that contains itself, are refused", () => {
  const directory = tempDir({ big: "x".repeat(600_000), "loop/a": "a" });
  symlinkSync(".", join(directory, "loop/self"));
  expect(problems(web("files: {/a: {fromFile: big}, /b: {fromFile: big}}"), { directory })[0]).toContain("1 MiB");
  expect(problems(web("files: {/a: {fromFile: loop}}"), { directory })[0]).toContain("too many symbolic links");
});

test("a key that JavaScript objects have is a key like any other", () => {
  const { container } = expansion(web("env: {constructor: a, toString: b}\nports: {constructor: 80}"));
  expect(container().env.map(({ name }) => name)).toEqual(["constructor", "toString"]);
});

test("any JSON in any field gives objects or an input error, never a crash", () => {
  const key = fc.constantFrom("a", "/a", "image", "env", "name", "port", "secret", "containers", "spec", "constructor");
  const { value } = fc.letrec((tie) => ({
    value: fc.oneof(
      { maxDepth: 3 },
      fc.constantFrom(null, true, false, 0, 80, -1, "", "a", "a/b", "/a", "1Gi"),
      fc.array(tie("value"), { maxLength: 2 }),
      fc.dictionary(key, tie("value"), { maxKeys: 2 }),
    ),
  }));
  const specs = fc.dictionary(fc.constantFrom(...Object.keys(specSchema.shape)), value, { maxKeys: 2 });
  const property = fc.property(specs, (spec) => {
    for (const problem of problems(workload("web", { image: "a", ...spec }))) expect(problem).toMatch(/^app\.yaml:\d/);
  });
  fc.assert(property, { seed: 4, numRuns: 600 });
});
