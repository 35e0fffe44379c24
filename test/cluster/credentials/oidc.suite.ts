import { readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { startIssuer } from "./issuer.ts";
import { account, bob, carol, failure, files, identity, jwt, using, whoami } from "./logins.ts";

describe.concurrent("the oidc auth-provider", () => {
  const provider = (issuer, tokens) => {
    const client = { "client-id": "cli", "client-secret": "s3", "idp-certificate-authority": `${files}/ca.crt` };
    return using({ "auth-provider": { name: "oidc", config: { "idp-issuer-url": issuer.url, ...client, ...tokens } } });
  };

  test("renews an expired token, and saves the new ones where kubectl finds them", async () => {
    const issuer = await startIssuer(carol, bob);
    const env = provider(issuer, { "id-token": jwt(1), "refresh-token": "refresh-1" });
    expect((await identity(env)).username).toBe(account("bob"));
    expect(await whoami(env)).toBe(account("bob"));
    expect(issuer.refreshes).toBe(1);
    expect(readFileSync(env.KUBECONFIG, "utf8")).toContain("refresh-token: refresh-2");
  });

  test("says to log in again when the refresh token is spent", async () => {
    const env = provider(await startIssuer(carol, bob), { "id-token": jwt(1), "refresh-token": "refresh-0" });
    expect(await failure(env)).toMatch(/has expired and was not renewed .*invalid_grant.*log in again/);
  });
});
