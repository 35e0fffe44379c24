import { describe, expect, test } from "vitest";
import { resolveClusterValues } from "../../plugin/render/cluster-values.ts";
import { DEPLOYMENTS, pathOf, SECRETS } from "../../shared/kube/resources.ts";
import { textOf } from "../../shared/kube/secret-data.ts";
import { issueCertificate } from "../../shared/pki/issue.ts";
import { coversName, isIssuedBy, readCertificate } from "../../shared/pki/read.ts";
import { ok, sharedCluster } from "../harness/index.ts";
import { workload } from "../harness/workloads.ts";
import { expansion } from "../unit/workload/expansion.ts";

const cluster = await sharedCluster();
const DAY = 86_400_000;

async function setUp() {
  const ns = await cluster.namespace();
  return {
    ns,
    apply: (stdin: string, env = {}) => ok(ns.app("apply shop -f - --no-wait", { stdin, env })),
    value: async (secret: string, key: string) => textOf(await ns.get(SECRETS, secret), key),
    template: async (name: string) => JSON.stringify((await ns.get(DEPLOYMENTS, name)).spec.template),
  };
}

describe.concurrent("generated values", () => {
  test("are made once, and survive apply, rollback and delete", async () => {
    const { ns, apply, value } = await setUp();
    const version = (keys: string) =>
      workload("web", `image: a\ncertificate: {path: /tls}\nsecrets: {auth: {${keys}}}`);
    const values = () =>
      Promise.all([
        value("auth", "a"),
        value("auth", "b"),
        value("shop-ca", "tls.key"),
        value("web-certificate", "tls.key"),
      ]);
    await apply(version("a: {generate: 32}"));
    const first = await value("auth", "a");
    expect(first).toMatch(/^[A-Za-z0-9]{32}$/);
    const both = version("a: {generate: 16}, b: {generate: rsa}");
    await apply(both);
    const made = await values();
    expect(made).toEqual([first, ...Array(3).fill(expect.stringContaining("PRIVATE KEY"))]);
    expect(await ns.app("diff shop -f -", { stdin: both })).toMatchObject({ code: 0, stdout: "" });

    await ok(ns.app("rollback shop 1 --no-wait"));
    await ok(ns.app("rollback shop 2 --no-wait"));
    expect(await values()).toEqual(made);
    await ok(ns.app("delete shop"));
    await apply(both);
    expect(await values()).toEqual(made);
  });

  test("are never overwritten by another value, which no rollback could undo", async () => {
    const { ns, apply, value } = await setUp();
    const version = (key: string) => workload("web", `image: a\nsecrets: {auth: {a: ${key}}}`);
    await apply(version("{generate: 32}"));
    const made = await value("auth", "a");
    const plain = "{apiVersion: v1, kind: Secret, metadata: {name: auth}, stringData: {b: c}}";
    for (const stdin of [version("{fromEnv: A}"), plain]) {
      const { code, stderr } = await ns.app("apply shop -f - --no-wait", { stdin, env: { A: "another" } });
      expect([code, stderr]).toEqual([1, expect.stringContaining("would lose the generated value of a")]);
    }
    await apply(version("{fromEnv: A}"), { A: made });
    expect(await value("auth", "a")).toBe(made);
  });

  test("are in what is written and not in what is stored, and completing that again changes nothing", async () => {
    const { ns } = await setUp();
    const spec =
      "image: a\nsecrets: {auth: {a: {generate: 32}}}\nenv: {A: {secret: auth/a}}\ncertificate: {path: /tls}\nbefore: {migrate: {}}";
    const app = { name: "shop", namespace: ns.name, objects: expansion(workload("web", spec)).objects };
    const complete = (objects, salt = "salt") =>
      resolveClusterValues(ns, { ...app, objects }, { salt, renewCertificates: true });
    const secretsIn = (objects) => objects.filter(({ kind }) => kind === "Secret");
    const first = await complete(app.objects);
    expect(secretsIn(first.stored).map(({ data }) => data)).toEqual([undefined, undefined, undefined]);
    await ns.apply(...secretsIn(first.objects));
    expect(await complete(first.stored)).toEqual(first);
    expect(await complete(app.objects)).toEqual(first);
    const stamp = ({ objects }) => objects.find(({ kind }) => kind === "Deployment").spec.template.metadata.annotations;
    expect(stamp(await complete(app.objects, "pepper"))).not.toEqual(stamp(first));
  });

  test("a certificate is renewed when due, by restart, and reissued when its names change", async () => {
    const { ns, apply, value, template } = await setUp();
    const version = (name: string) =>
      workload("web", `image: a\ncertificate: {path: /tls, names: [${name}], subject: {organizations: [ops]}}`);
    const leaf = async () => readCertificate(await value("web-certificate", "tls.crt"));
    await apply(version("a.example"));
    const authority = { certificate: await value("shop-ca", "tls.crt"), key: await value("shop-ca", "tls.key") };
    expect((await leaf()).x509.subject).toBe("O=ops\nCN=web");
    expect(coversName(await leaf(), `web.${ns.name}.svc`)).toBe(true);
    expect((await ns.app("status shop")).stdout).not.toContain("expires");

    const aged = await issueCertificate(
      authority,
      { subject: { commonName: "web" }, names: [] },
      { now: Date.now() - 300 * DAY, lifetime: 365 * DAY },
    );
    const data = { "tls.crt": btoa(aged.certificate), "tls.key": btoa(aged.key) };
    await ns.client.patch(pathOf(SECRETS, ns.name, "web-certificate"), { data });
    expect((await ns.app("status shop")).stdout).toMatch(/certificate in Secret web-certificate expires on/);
    await ok(ns.app("restart shop --no-wait"));
    expect((await leaf()).notAfter).toBeGreaterThan(Date.now() + 360 * DAY);

    await apply(version("a.example"));
    const before = await template("web");
    await apply(version("b.example"));
    expect([
      coversName(await leaf(), "b.example"),
      isIssuedBy(await leaf(), readCertificate(authority.certificate)),
    ]).toEqual([true, true]);
    expect(await template("web")).not.toBe(before);
  });
});

describe.concurrent("supplied values", () => {
  test("a changed key rolls the Workloads that use it, and no plain manifest", async () => {
    const { apply, template } = await setUp();
    const input = (level: string) =>
      workload("a", "image: a\nsecrets: {auth: {a: {fromEnv: A}, b: {fromEnv: B}}}\nenv: {A: {secret: auth/a}}") +
      workload("b", "image: a\nenv: {B: {secret: auth/b}}") +
      workload("c", "image: a\nmounts: {/c: {configMap: settings}}") +
      `{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {level: ${level}}}\n---\n` +
      `{apiVersion: apps/v1, kind: Deployment, metadata: {name: plain}, spec: {selector: {matchLabels: {a: b}},
        template: {metadata: {labels: {a: b}}, spec: {containers: [{name: a, image: a, envFrom: [{secretRef: {name: auth}}]}]}}}}`;
    const templates = () => Promise.all(["a", "b", "c", "plain"].map(template));
    await apply(input("info"), { A: "one", B: "one" });
    const before = await templates();
    await apply(input("debug"), { A: "two", B: "one" });
    expect((await templates()).map((now, i) => now !== before[i])).toEqual([true, false, true, false]);
  });

  test("credentials that the app no longer supplies are pruned, also beside a generated key", async () => {
    const { ns, apply } = await setUp();
    const login = "registry: {username: me, password: {fromEnv: A}}";
    const secrets = "secrets: {given: {a: {fromEnv: A}}, mixed: {a: {fromEnv: A}, made: {generate: 8}}}";
    await apply(workload("web", `image: a\n${login}\n${secrets}`), { A: "hunter2" });
    const keys = () =>
      Promise.all(
        ["web-registry", "given", "mixed"].map(async (name) => Object.keys((await ns.get(SECRETS, name))?.data ?? {})),
      );
    expect(await keys()).toEqual([[".dockerconfigjson"], ["a"], ["a", "made"]]);
    await apply(workload("web", "image: a"));
    expect(await keys()).toEqual([[], [], ["made"]]);
  });
});
