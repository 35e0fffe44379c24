import { createServer as createTlsServer } from "node:https";
import { createServer } from "node:net";
import { describe, expect, test } from "vitest";
import { pathOf, SERVICE_ACCOUNTS } from "../../../shared/kube/resources.ts";
import { freePort, listen } from "../../harness/index.ts";
import { admin, carol, failure, files, jwt, plane, team, using } from "./logins.ts";

describe.concurrent("one sentence says that", () => {
  test("no cluster is configured", async () => {
    expect(await failure({})).toContain("no cluster is configured");
  });

  test("the server is not running", async () => {
    const server = `https://127.0.0.1:${await freePort()}`;
    expect(await failure(using(admin, { server }))).toContain(`cannot reach ${server}: the connection was refused`);
  });

  test("the login has expired, and when", async () => {
    const env = using({ token: jwt(1_000_000_000) });
    expect(await failure(env)).toContain("refused your login: it expired at 2001-09-09T01:46:40Z; log in again");
  });

  test("the certificate is not trusted", async () => {
    const env = using(admin, { "certificate-authority": `${files}/ca.crt` });
    expect(await failure(env)).toContain("its certificate is not signed by a CA that you trust");
  });

  test("a server that never shakes hands is silent", async () => {
    const server = `https://127.0.0.1:${await listen(createServer())}`;
    expect(await failure(using(admin, { server }))).toContain("no answer in 10 s");
  });

  test("a server that shakes hands gives no answer within --request-timeout", async () => {
    const server = `https://127.0.0.1:${await listen(createTlsServer({ cert: carol.certificate, key: carol.key }))}`;
    const env = using(admin, { server, "certificate-authority": `${files}/ca.crt` });
    expect(await failure(env, ["--request-timeout", "1s"])).toContain("no answer in 1 s");
  });
});

test("a user's requests ride out a restart of the API server", async () => {
  const { client } = await team.user({ rules: [{ apiGroups: [""], resources: ["serviceaccounts"], verbs: ["get"] }] });
  const read = () => client.get(pathOf(SERVICE_ACCOUNTS, "team", "default"));
  const before = await read();
  await plane.stopApiServer();
  const [after] = await Promise.all([read(), plane.startApiServer()]);
  expect(after).toEqual(before);
});
