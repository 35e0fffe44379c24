import { describe, expect, test } from "vitest";
import { createAuthority, issueCertificate } from "../../shared/pki/issue.ts";
import { createKey } from "../../shared/pki/key.ts";
import { isTrusted, readCertificates, toPem } from "../../shared/pki/read.ts";
import { readMaterial, requestedRotation, toSecret } from "../../shared/system/tls-secret.ts";
import { nextOwnStep } from "../../webhook/certs/own.ts";
import { reissue } from "../../webhook/certs/reissue.ts";
import { HANDOVER } from "../../webhook/certs/step.ts";
import { nextSuppliedStep } from "../../webhook/certs/supplied.ts";

const DAY = 86_400_000;
const START = Date.parse("2030-01-01T00:00:00Z");
const SETTINGS = { host: "webhook.example.svc", caLifetime: 90 * DAY, certLifetime: 45 * DAY };
const NOTHING = readMaterial(undefined);

const [leafKey, ...authorityKeys] = await Promise.all(Array.from({ length: 5 }, createKey));
let turn = 0;
const nextKeys = () => ({ leaf: leafKey, authority: authorityKeys[turn++ % authorityKeys.length] });

/** Takes steps until there is none, through the stored form, and says which. */
async function settle(from, now, settings = SETTINGS, next = nextOwnStep) {
  const state = { stored: NOTHING, caBundle: [], ...from };
  const actions = [];
  for (;;) {
    const step = next(state, settings, now);
    if (step.action === "wait") return { ...state, actions, until: step.until, problem: step.problem };
    if (actions.push(step.action) > 10) throw new Error(`it never settles: ${actions}`);
    if (step.action === "serve") state.served = state.stored;
    else if (step.action === "publish") Object.assign(state, { caBundle: step.caBundle, trustedSince: now });
    else {
      const material = step.material ?? (await reissue(step, state.stored, settings, now, nextKeys()));
      state.stored = readMaterial(toSecret(material, undefined));
      state.rotation = undefined;
    }
  }
}

async function supplied(host = SETTINGS.host) {
  const term = { now: START, lifetime: 30 * DAY };
  const authority = await createAuthority("someone else", term);
  const leaf = await issueCertificate(authority, { subject: { commonName: "x" }, names: [host] }, term);
  const [chain, bundle] = [leaf, authority].map(({ certificate }) => readCertificates(certificate));
  return { ...NOTHING, chain, bundle, key: leaf.key };
}

const [first, one, other] = await Promise.all([settle({}, START), supplied(), supplied()]);

describe("our own certificates", () => {
  test("from nothing it makes a CA, serves and publishes, then rests until two thirds of a lifetime", () => {
    expect(first.actions).toEqual(["create", "serve", "publish"]);
    expect(first.until).toBe(START + 30 * DAY);
  });

  test("through three turnovers each chain verifies under the bundle before and after, and old CAs go at expiry", async () => {
    const seen = [];
    for (let state = first; seen.filter((action) => action === "turnOver").length < 3; ) {
      const now = state.until;
      const next = await settle(state, now);
      expect(isTrusted(next.served.chain, state.caBundle, now)).toBe(true);
      expect(isTrusted(state.served.chain, next.caBundle, now)).toBe(true);
      expect(next.caBundle.length).toBeLessThanOrEqual(2);
      expect(next.served.chain).toHaveLength(next.caBundle.length);
      seen.push(...next.actions);
      state = next;
    }
    expect(new Set(seen)).toEqual(new Set(["renew", "turnOver", "prune", "serve", "publish"]));
  });

  test("two rotations in a row still verify under the first bundle, until the grace period ends", async () => {
    const second = await settle({ ...first, rotation: 30_000 }, START);
    const third = await settle({ ...second, rotation: 60_000 }, START + 1000);
    expect(isTrusted(third.served.chain, first.caBundle, START + 1000)).toBe(true);
    expect(third.until).toBe(START + 30_000);
    const later = await settle(third, third.until);
    expect(isTrusted(first.served.chain, later.caBundle, third.until)).toBe(false);
    const last = await settle(later, later.until);
    expect([last.caBundle.length, last.served.chain.length, last.stored.retire]).toEqual([1, 1, {}]);
  });

  test.each([
    ["deleted", NOTHING],
    ["without its CA's key", { ...first.stored, caKey: "junk" }],
    ["with another CA", { ...first.stored, bundle: one.bundle }],
  ])("a Secret that is %s is put back as it was", async (_, stored) => {
    const next = await settle({ ...first, stored }, START);
    expect(next.actions).toEqual(["restore"]);
    expect(next.stored.caKey).toBe(first.stored.caKey);
  });

  test.each([
    ["no key", { key: "" }],
    ["no certificate", { chain: [] }],
    ["a certificate of another CA", { chain: one.chain, key: one.key }],
  ])("a Secret with %s gets a new leaf under the same CA", async (_, damage) => {
    const next = await settle({ stored: { ...first.stored, ...damage }, caBundle: first.caBundle }, START);
    expect(next.actions).toEqual(["renew", "serve"]);
  });

  test("past expiry it starts afresh, with no wait", async () => {
    const next = await settle(first, START + 100 * DAY);
    expect(next.actions).toEqual(["create", "serve", "publish"]);
    expect(next.caBundle).toHaveLength(1);
  });

  test("a replica whose clock is ten minutes behind accepts what the others made", async () => {
    expect((await settle({ ...first, served: undefined }, START - 600_000)).actions).toEqual(["serve"]);
  });

  test("a shorter lifetime takes effect at once", async () => {
    const next = await settle(first, START + DAY, { ...SETTINGS, certLifetime: 60_000 });
    expect([next.actions[0], next.until]).toEqual(["renew", START + DAY + 40_000]);
  });

  test("replicas with different names settle on one certificate", async () => {
    const next = await settle(first, START, { ...SETTINGS, host: "127.0.0.1" });
    expect(next.actions).toEqual(["renew", "serve"]);
    expect((await settle(next, START)).actions).toEqual([]);
  });

  test("a supplied CA stays trusted while its replicas are replaced; a lost one of ours does not", async () => {
    const next = await settle({ caBundle: [...one.bundle, ...first.caBundle] }, START);
    expect([one, first.served].map(({ chain }) => isTrusted(chain, next.caBundle, START))).toEqual([true, false]);
    expect((await settle(next, START + HANDOVER)).caBundle).toHaveLength(1);
  });

  test("a supplied CA is also kept when our Secret is left from earlier, but not by a replica that already serves", async () => {
    const starting = await settle({ stored: first.stored, caBundle: one.bundle }, START);
    expect([one, first.served].map(({ chain }) => isTrusted(chain, starting.caBundle, START))).toEqual([true, true]);
    expect((await settle({ ...first, caBundle: one.bundle }, START)).caBundle).toEqual(first.caBundle);
  });

  test("a write keeps others' annotations, and only a new CA ends a request to rotate", () => {
    const live = { metadata: { resourceVersion: "7", annotations: { mine: "x", "kubectl-app.dev/rotate": "5" } } };
    expect(requestedRotation(live)).toBe(5000);
    expect(toSecret(first.stored, live).metadata).toMatchObject({ resourceVersion: "7" });
    expect(requestedRotation(toSecret(first.stored, live))).toBe(5000);
    expect(toSecret(first.stored, live, true).metadata.annotations).toEqual({
      mine: "x",
      "kubectl-app.dev/format": "1",
    });
  });
});

describe("supplied certificates", () => {
  const follow = (state, now) => settle(state, now, SETTINGS, nextSuppliedStep);

  test("a new CA is trusted first, served after a pause, and alone in the end", async () => {
    const before = await follow({ stored: one }, START);
    const trusting = await follow({ ...before, stored: other }, START);
    expect([trusting.actions, trusting.served]).toEqual([["publish"], one]);
    expect([one, other].map(({ chain }) => isTrusted(chain, trusting.caBundle, START))).toEqual([true, true]);
    const serving = await follow(trusting, trusting.until);
    expect(serving.served).toBe(other);
    expect(toPem((await follow(serving, serving.until)).caBundle)).toBe(toPem(other.bundle));
  });

  test("with no ca.crt the end of the chain is trusted, unless the bundle already vouches for it", async () => {
    const bare = { ...one, bundle: [] };
    expect((await follow({ stored: bare }, START)).caBundle).toEqual(one.chain);
    expect((await follow({ stored: bare, caBundle: one.bundle }, START)).actions).toEqual(["serve"]);
  });

  test("a Secret that turns bad is reported, and the last good pair stays served and trusted", async () => {
    const next = await follow({ stored: await supplied("wrong.example"), served: one }, START);
    expect(next.problem).toBe("the certificate does not name webhook.example.svc");
    expect([next.served, next.caBundle]).toEqual([one, one.bundle]);
  });
});
