import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { pathOf, SERVICE_ACCOUNTS } from "../../../shared/kube/resources.ts";
import { accessFor, offline, ok, tempDir, tempFile, until } from "../../harness/index.ts";
import { kubeconfigText } from "../../harness/kubeconfig.ts";
import { account, admin, alice, bob, carol, cluster, failure, plane, tokenOf, whoami } from "./logins.ts";

const API = "client.authentication.k8s.io/v1";

/** A login plugin that prints the file `reply`, and notes each run in `runs`. */
function loginPlugin(status, exec = {}) {
  const script =
    '#!/bin/sh\ncd "$(dirname "$0")"\necho "$KUBERNETES_EXEC_INFO" >>runs\necho "$@" $PROFILE >&2\ncat reply';
  const directory = tempDir({ login: script });
  const reply = (next) =>
    writeFileSync(join(directory, "reply"), JSON.stringify({ apiVersion: API, kind: "ExecCredential", status: next }));
  reply(status);
  const user = { exec: { apiVersion: API, command: "./login", interactiveMode: "IfAvailable", ...exec } };
  writeFileSync(join(directory, "config"), kubeconfigText({ cluster, user }));
  return {
    reply,
    env: { KUBECONFIG: join(directory, "config") },
    user: { exec: { ...user.exec, command: join(directory, "login") } },
    runs: () => readFileSync(join(directory, "runs"), "utf8").trim().split(/\n+/),
  };
}

describe.concurrent("a login plugin", () => {
  test("is found beside its kubeconfig, and is told what kubectl tells it", async () => {
    const plugin = loginPlugin({ token: bob }, { provideClusterInfo: true });
    expect(await whoami(plugin.env)).toBe(account("bob"));
    const [first, second, ...more] = plugin.runs().map((line) => JSON.parse(line));
    expect(first).toEqual(second);
    expect(more).toEqual([]);
  });

  test("gets its arguments and variables, and its stderr is shown", async () => {
    const plugin = loginPlugin(admin, { args: ["get token", "$HOME"], env: [{ name: "PROFILE", value: "prod" }] });
    const { code, stderr } = await offline.app("list", { env: plugin.env });
    expect(code).toBe(0);
    expect(stderr).toContain("get token $HOME prod\n");
  });

  test("may answer with a certificate", async () => {
    const plugin = loginPlugin({ clientCertificateData: carol.certificate, clientKeyData: carol.key });
    expect(await whoami(plugin.env)).toBe("carol");
  });

  test.each([undefined, "2001-01-01T00:00:00Z"])("runs once for many requests (expiry: %s)", async (end) => {
    const plugin = loginPlugin({ ...admin, expirationTimestamp: end });
    const { client } = await accessFor({ cluster, user: plugin.user });
    await Promise.all(Array.from({ length: 20 }, () => client.get("/version")));
    await client.get("/version");
    expect(plugin.runs()).toHaveLength(1);
  });

  test("is not run again for a token that never worked", async () => {
    const plugin = loginPlugin({ token: "wrong" });
    expect((await offline.app("list", { env: plugin.env })).stderr).toContain("refused your login");
    expect(plugin.runs()).toHaveLength(1);
  });

  test("is not run when a token is given, nor by an offline render", async () => {
    const plugin = loginPlugin({ token: bob });
    expect(await whoami(plugin.env, ["--token", alice])).toBe(account("alice"));
    const stdin = "{apiVersion: v1, kind: Pod, metadata: {name: p}, spec: {containers: [{name: c, image: i}]}}";
    await ok(offline.app("render -f -", { env: plugin.env, stdin }));
    expect(plugin.runs).toThrow("ENOENT");
  });

  test.each([
    [{ command: "no-such-login", installHint: "get it from us\n" }, '"no-such-login" is not installed: get it from us'],
    [{ command: "false" }, '"false" failed with exit code 1'],
    [{ command: "echo", args: ["hello"] }, "printed no ExecCredential"],
    [{ interactiveMode: "Always" }, "stdin is not a terminal"],
    [{ apiVersion: "client.authentication.k8s.io/v1alpha1" }, "needs apiVersion"],
  ])("%j fails with its cause", async (exec, cause) => {
    expect(await failure(loginPlugin({}, exec).env)).toContain(cause);
  });
});

describe.concurrent("in a long run", () => {
  /** Asks without a pause until the server sees the other user. Any refusal on the way fails the test. */
  async function changesUser(user, from, change) {
    const { client } = await accessFor({ cluster, user });
    const review = { method: "POST", path: "/apis/authentication.k8s.io/v1/selfsubjectreviews", body: {} };
    const ask = () => client.request(review).then((reply) => reply.status.userInfo.username, String);
    expect(await ask()).toBe(account(from));
    await change();
    const other = await until(async () => ask().then((name) => name !== account(from) && name));
    expect(other).toBe(account("bob"));
  }
  const revoke = (name) => plane.client.remove(pathOf(SERVICE_ACCOUNTS, "team", name));

  test("a plugin's token is replaced when it expires", async () => {
    const script = `const first = !fs.existsSync(process.argv[1]); fs.writeFileSync(process.argv[1], "");
      const status = { token: first ? "${alice}" : "${bob}", expirationTimestamp: new Date(Date.now() + 3000) };
      console.log(JSON.stringify({ apiVersion: "${API}", status }))`;
    const exec = { apiVersion: API, command: process.execPath, args: ["-e", script, join(tempDir(), "ran")] };
    await changesUser({ exec }, "alice", () => {});
  });

  test("a plugin's token is replaced when it is revoked", async () => {
    const plugin = loginPlugin({ token: await tokenOf("gone") });
    await changesUser(plugin.user, "gone", () => {
      plugin.reply({ token: bob });
      return revoke("gone");
    });
    expect(plugin.runs()).toHaveLength(2);
  });

  test("a token file is read again", async () => {
    const tokenFile = tempFile(await tokenOf("rotated"));
    await changesUser({ tokenFile }, "rotated", () => {
      writeFileSync(tokenFile, bob);
      return revoke("rotated");
    });
  });
});
