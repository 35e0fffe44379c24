import { readdirSync, readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { parseDocuments } from "../../plugin/input/parse.ts";
import { matchingPolicies, selects } from "../../shared/policy/match.ts";
import { mergePolicies } from "../../shared/policy/merge.ts";
import { parsePolicy } from "../../shared/policy/parse.ts";
import { policySpecSchema } from "../../shared/policy/schema.ts";
import { parseQuantity } from "../../shared/quantity.ts";
import { BAD_POLICIES, FULL_POLICY, policy } from "../defaults/policies.ts";
import { repoPath } from "../harness/index.ts";

test.each(BAD_POLICIES)("a policy with %s is refused, with the field's name", (_, bad) => {
  expect(parsePolicy(bad).problems?.[0]?.message).toMatch(/spec\.\w+/);
});

test("a policy that uses every field is taken as it is", () => {
  expect(parsePolicy(FULL_POLICY)).toEqual({ policy: { metadata: { name: "team" }, spec: FULL_POLICY.spec } });
});

test("a null field counts as absent, as it does for the API server", () => {
  expect(parsePolicy(policy({ security: null, skip: ["init"] })).policy?.spec).toEqual({ skip: ["init"] });
});

test.each([
  ["In", ["web"], [true, false, false]],
  ["NotIn", ["web"], [false, true, true]],
  ["Exists", undefined, [true, true, false]],
  ["DoesNotExist", [], [false, false, true]],
])("the operator %s selects as in Kubernetes, whatever the label is called", (operator, values, expected) => {
  for (const key of ["app", "constructor"]) {
    const selector = { matchExpressions: [{ key, operator, values }] };
    expect([{ [key]: "web" }, { [key]: "db" }, {}].map((labels) => selects(selector, labels))).toEqual(expected);
  }
});

test("a policy applies only where both of its selectors match", () => {
  const policies = [
    policy({ namespaceSelector: { matchLabels: { tier: "a" } }, podSelector: { matchLabels: { app: "b" } } }),
  ];
  expect(matchingPolicies(policies, { tier: "a" }, { app: "b" })).toEqual(policies);
  expect(matchingPolicies(policies, { tier: "a" }, null)).toEqual([]);
  expect(matchingPolicies(policies, { app: "b" }, { app: "b", tier: "a" })).toEqual([]);
});

test("for one field the higher priority wins, then the name that sorts first, and the rest adds up", () => {
  const policies = [
    policy({ security: { profile: "none", runAsUser: 1 }, annotations: { a: "b", b: "b" }, skip: ["init"] }, "b"),
    policy({ security: { profile: "baseline", runAsUser: 2 }, annotations: { a: "a" } }, "a"),
    policy({ priority: 1, security: { profile: "hardened" }, serviceAccount: { automountToken: false } }, "z"),
    policy({ priority: -1, serviceAccount: { automountToken: true } }, "0"),
  ];
  const merged = mergePolicies(matchingPolicies(policies, {}, {}));
  expect(merged).toMatchObject({
    profile: { value: "hardened", policy: "z" },
    runAsUser: { value: 2, policy: "a" },
    automountToken: { value: false, policy: "z" },
  });
  expect(Object.fromEntries(merged.annotations)).toEqual({
    a: { value: "a", policy: "a" },
    b: { value: "b", policy: "b" },
  });
  expect([...merged.skip.keys()]).toEqual(["init"]);
});

test("quantities are read in each of their spellings", () => {
  const spellings = ["100m", "0.5", 2, "1k", "1Ki", "1.5Gi", "1M", "1e3", "1E", "250u", "1MB", "", undefined];
  expect(spellings.map(parseQuantity)).toEqual([
    0.1,
    0.5,
    2,
    1e3,
    1024,
    1.5 * 2 ** 30,
    1e6,
    1e3,
    1e18,
    250e-6,
    NaN,
    NaN,
    NaN,
  ]);
});

test("the manual names every field of a policy and of its containers", () => {
  const manual = readFileSync(repoPath("docs/reference/policies.md"), "utf8");
  const nested = ["security", "waitFor", "serviceAccount"];
  const fieldsOf = (schema) => Object.keys(schema.shape);
  const { shape } = policySpecSchema;
  const fields = [
    ...fieldsOf(policySpecSchema).flatMap((name) =>
      nested.includes(name) ? fieldsOf(shape[name].unwrap()).map((field) => `${name}.${field}`) : name,
    ),
    ...fieldsOf(shape.initContainers.unwrap().element),
  ];
  expect(fields.filter((field) => !manual.includes(`\`${field}\``))).toEqual([]);
});

test.each(readdirSync(repoPath("examples/policy")))("the example %s is a valid policy", (name) => {
  const file = repoPath("examples/policy", name);
  const [{ object }] = parseDocuments(readFileSync(file, "utf8"), { file, directory: "." });
  expect(parsePolicy(object).problems).toBeUndefined();
});
