import { expect, test } from "vitest";
import { createAuthority, crossSign, issueCertificate } from "../../shared/pki/issue.ts";
import { coversName, isTrusted, isValidAt, matchesKey, readCertificates, renewalTime } from "../../shared/pki/read.ts";

const now = Date.parse("2030-01-01T00:00:00Z");
const DAY = 86_400_000;
const term = (days: number) => ({ now, lifetime: days * DAY });
const authority = await createAuthority("test", term(90));
const request = {
  subject: { commonName: "zoë@example_1", organizations: ["system:masters", "ops"] },
  names: ["api.shop.svc", "10.0.0.1", "::1"],
};
const leaf = await issueCertificate(authority, request, term(30));
const [certificate] = readCertificates(leaf.certificate);

test("a leaf has its subject, its DNS names and addresses, and its key", () => {
  expect(certificate.x509.subject).toBe("O=system:masters\nO=ops\nCN=zoë@example_1");
  expect(request.names.map((name) => coversName(certificate, name))).toEqual([true, true, true]);
  expect(coversName(certificate, "other.shop.svc")).toBe(false);
  expect(matchesKey(certificate, leaf.key)).toBe(true);
  expect(matchesKey(certificate, authority.key)).toBe(false);
  expect(matchesKey(certificate, "not a key")).toBe(false);
});

test("the common name is no host name, as in Go", async () => {
  const pair = await issueCertificate(authority, { subject: { commonName: "api" }, names: [] }, term(1));
  expect(coversName(readCertificates(pair.certificate)[0], "api")).toBe(false);
});

test("a certificate is backdated, and due at two thirds of its lifetime", () => {
  expect(isValidAt(certificate, now - 10 * 60_000)).toBe(true);
  expect(renewalTime(certificate)).toBe(now + 20 * DAY);
});

test("a leaf never outlives its CA", async () => {
  const pair = await issueCertificate(authority, request, term(365));
  expect(readCertificates(pair.certificate)[0].notAfter).toBe(now + 90 * DAY);
});

test("serial numbers are positive and of full length", () => {
  for (let round = 0; round < 50; round++) {
    const [{ x509 }] = readCertificates(crossSign(authority.certificate, authority, now));
    expect(x509.serialNumber).toMatch(/^(?!00)[0-7][0-9A-F]{31}$/);
  }
});

test("a cross-signed chain verifies under the old CA and the new, and under no other", async () => {
  const [next, stranger] = await Promise.all([createAuthority("test", term(200)), createAuthority("test", term(200))]);
  const pair = await issueCertificate(next, request, term(150));
  const chain = readCertificates(pair.certificate + crossSign(next.certificate, authority, now));
  const under = (ca, at = now) => isTrusted(chain, readCertificates(ca.certificate), at);
  expect([under(authority), under(next), under(stranger)]).toEqual([true, true, false]);
  expect([under(authority, now + 100 * DAY), under(next, now + 100 * DAY)]).toEqual([false, true]);
});

test("what is no certificate is left out", () => {
  const broken = "-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n";
  expect(readCertificates(`junk${broken}${leaf.certificate}`)).toHaveLength(1);
});
