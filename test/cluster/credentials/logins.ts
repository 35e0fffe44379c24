import { readFileSync } from "node:fs";
import { expect } from "vitest";
import {
  loopbackCertificate,
  offline,
  ok,
  startControlPlane,
  tempDir,
  uniqueName,
  until,
  writeKubeconfig,
} from "../../harness/index.ts";

// A control plane that takes tokens and client certificates, and whose audit log tells who asked.

const { authority, leaf } = await loopbackCertificate("carol");
export const carol = leaf;
export const files = tempDir({
  "ca.crt": authority.certificate,
  "carol.crt": carol.certificate,
  "carol.key": carol.key,
  "audit.yaml": "apiVersion: audit.k8s.io/v1\nkind: Policy\nrules: [{level: Metadata, verbs: [list]}]",
});
export const plane = await startControlPlane({
  controllers: ["serviceaccount"],
  apiServerFlags: [
    `--client-ca-file=${files}/ca.crt`,
    `--audit-policy-file=${files}/audit.yaml`,
    `--audit-log-path=${files}/audit.log`,
  ],
});
export const { cluster, user: admin } = plane.login;
export const caFile = cluster["certificate-authority"];
export const port = Number(new URL(cluster.server).port);
export const team = await plane.namespace({ name: "team" });
export const tokenOf = async (name) => (await team.user({ name })).login.user.token;
export const [alice, bob] = [await tokenOf("alice"), await tokenOf("bob")];
export const account = (name) => `system:serviceaccount:team:${name}`;

export const using = (user, settings = {}) => ({
  KUBECONFIG: writeKubeconfig({ cluster: { ...cluster, ...settings }, user }),
});
export const jwt = (exp) => ["e30", Buffer.from(JSON.stringify({ exp })).toString("base64url"), "c2ln"].join(".");

/** Who the API server's audit log says that the plugin was. */
export async function identity(env, flags = []) {
  const namespace = uniqueName();
  const { stderr } = await offline.app(["list", "-n", namespace, ...flags], { env });
  const line = await until(
    () => {
      const lines = readFileSync(`${files}/audit.log`, "utf8").split("\n");
      return lines.find((each) => each.includes(namespace) && each.includes("ResponseComplete")) ?? expect.fail(stderr);
    },
    { timeout: 10_000 },
  );
  const { user, impersonatedUser } = JSON.parse(line);
  return impersonatedUser ?? user;
}

/** The name of the user, after checking that kubectl is the same one in every respect. */
export async function whoami(env, flags = []) {
  const [ours, theirs] = await Promise.all([
    identity(env, flags),
    ok(offline.kubectl(["auth", "whoami", "-o", "json", ...flags], { env })),
  ]);
  expect(ours).toEqual(JSON.parse(theirs).status.userInfo);
  return ours.username;
}

/** The one line that the plugin fails with. */
export async function failure(env, flags = []) {
  const { code, stdout, stderr } = await offline.app(["list", ...flags], { env });
  expect({ code, stdout }).toEqual({ code: 1, stdout: "" });
  expect(stderr).toMatch(/^error: [^\n]+\n$/);
  return stderr;
}
