import { describe, expect, test } from "vitest";
import { DEPLOYMENTS, SECRETS } from "../../shared/kube/resources.ts";
import { textOf } from "../../shared/kube/secret-data.ts";
import { ok, sharedCluster } from "../harness/index.ts";
import { workload } from "../harness/workloads.ts";

const cluster = await sharedCluster();
const generated = { generate: 32 };
const plainUser = {
  apiVersion: "apps/v1",
  kind: "Deployment",
  metadata: { name: "plain" },
  spec: {
    replicas: 0,
    selector: { matchLabels: { a: "b" } },
    template: {
      metadata: { labels: { a: "b" } },
      spec: { containers: [{ name: "a", image: "a", envFrom: [{ secretRef: { name: "auth" } }] }] },
    },
  },
};
const stdin =
  workload("web", {
    image: "a",
    replicas: 0,
    secrets: { auth: { key: generated, other: generated, token: { fromEnv: "TOKEN" } }, unused: { key: generated } },
    env: { KEY: { secret: "auth/key" } },
  }) +
  workload("worker", { image: "a", replicas: 0, env: { OTHER: { secret: "auth/other" } } }) +
  JSON.stringify(plainUser);
const input = { stdin, env: { TOKEN: "line one\r\n\u001b[1mline two\n" } };

async function deployed() {
  const ns = await cluster.namespace();
  await ok(ns.app("apply shop -f -", input));
  return ns;
}

describe.concurrent("secret", () => {
  const untouched = deployed();

  test("get prints the exact value", async () => {
    const ns = await untouched;
    expect(await ok(ns.app("secret get shop auth/token"))).toBe(input.env.TOKEN);
    expect(await ok(ns.app("secret get shop auth/key"))).toBe(textOf(await ns.get(SECRETS, "auth"), "key"));
  });

  test.each([
    ["get shop auth", "is not SECRET/KEY"],
    ["get shop kubectl-app.shop/state", "shop has no Secret kubectl-app.shop; it has auth, unused"],
    ["get shop auth/kye", 'did you mean "key"?'],
    ["rotate shop auth/constructor", "Secret auth has no key constructor"],
    ["rotate shop auth/token", "its value comes from your input"],
  ])("%j is refused", async (line, message) => {
    expect(await (await untouched).app(`secret ${line}`)).toEqual({
      code: 2,
      stdout: "",
      stderr: expect.stringContaining(message),
    });
  });

  test("rotate changes one key and rolls only its users, and neither apply nor rollback undoes it", async () => {
    const ns = await deployed();
    const secret = () => ns.get(SECRETS, "auth");
    const generations = async () =>
      (await ns.list(DEPLOYMENTS)).map(({ metadata }) => `${metadata.name} ${metadata.generation}`);
    const before = await secret();

    const preview = await ns.app("secret rotate shop auth/key --dry-run -o json");
    expect([preview.code, await secret()]).toEqual([0, before]);

    const rotation = await ns.app("secret rotate shop auth/key -o json");
    await ok(rotation);
    const after = await secret();
    expect(after.data).toEqual({ ...before.data, key: expect.not.stringContaining(before.data.key) });
    expect(textOf(after, "key")).toMatch(/^\w{32}$/);
    expect(await generations()).toEqual(["plain 2", "web 2", "worker 1"]);
    const printed = JSON.stringify([preview, rotation]);
    for (const one of [before, after])
      for (const value of [one.data.key, textOf(one, "key")]) expect(printed).not.toContain(value);

    expect(await ok(ns.app("apply shop -f -", input))).toContain("unchanged");
    await ok(ns.app("rollback shop 1"));
    expect((await secret()).data).toEqual(after.data);
  });

  test("the previous value can be read until the next rotation, whatever else is done to the app", async () => {
    const ns = await deployed();
    const get = (flag = "") => ok(ns.app(`secret get shop auth/key ${flag}`));
    const first = await get();
    expect(await ns.app("secret get shop auth/key --previous")).toMatchObject({ code: 1, stdout: "" });
    expect((await ns.app("secret rotate shop auth/key")).stderr).toContain("secret get shop auth/key --previous");
    const second = await get();
    for (const line of ["secret rotate shop auth/other", "rollback shop 1", "delete shop"]) await ok(ns.app(line));
    await ok(ns.app("apply shop -f -", input));
    expect([await get("--previous"), await get()]).toEqual([first, second]);

    // No pod runs here, so with a replica the rotation fails and is undone.
    await ok(ns.app("scale shop/web --replicas 1 --no-wait"));
    expect((await ns.app("secret rotate shop auth/key --timeout 2s")).stderr).toContain("rolled back to revision 2");
    expect([await get("--previous"), await get()]).toEqual([first, second]);
    await ok(ns.app("secret rotate shop auth/key --no-wait"));
    expect(await get("--previous")).toBe(second);
  });

  test("rotating a key that no pod reads is still a revision", async () => {
    const ns = await deployed();
    await ok(ns.app("secret rotate shop unused/key"));
    const { revisions } = JSON.parse(await ok(ns.app("history shop -o json")));
    expect(revisions.map(({ description }) => description)).toEqual(["apply", "rotate unused/key"]);
  });
});
