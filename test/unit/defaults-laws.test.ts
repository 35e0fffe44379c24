import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { templateOf } from "../../plugin/app/templates.ts";
import { restrictedViolations } from "../../plugin/audit/pod-security.ts";
import { accountsNeeded } from "../../shared/defaults/accounts.ts";
import { applyDefaults } from "../../shared/defaults/apply-defaults.ts";
import { toPatch } from "../../shared/defaults/patch.ts";
import { stampedDecisions } from "../../shared/defaults/stamp.ts";
import { parsePolicy } from "../../shared/policy/parse.ts";
import { PROFILES } from "../../shared/policy/policy.ts";
import { corpusWorkloads, platformPolicy } from "../defaults/corpus.ts";
import { contexts, pods, withoutNeed } from "../defaults/generate.ts";
import { expectAccountedFor, expectAuthorWins, expectIdempotent } from "../defaults/laws.ts";
import { hasCorpus } from "../harness/index.ts";

// "Valid stays valid" and parity are the API server's to judge: see test/long/defaults-laws.test.ts.

const RUNS = { seed: Number(process.env.SEED ?? 1), numRuns: Number(process.env.RUNS ?? 500) };
const always = (law) => () => fc.assert(fc.property(pods, contexts, law), RUNS);

test(
  "without tighten, what the author wrote is never changed or removed",
  always((pod, context) => expectAuthorWins(...withoutNeed("tighten", pod, context))),
);
test(
  "a proof changes no pod",
  always((pod, context) => {
    expect(applyDefaults(...withoutNeed("proof", pod, context)).pod.spec).toEqual(applyDefaults(pod, context).pod.spec);
  }),
);
test("a second pass changes nothing", always(expectIdempotent));
test("the decisions are the whole change, and each has a reason", always(expectAccountedFor));

test(
  "the generated policies are valid ones",
  always(
    (_, { policies }) => void expect(policies.flatMap((policy) => parsePolicy(policy).problems ?? [])).toEqual([]),
  ),
);

test(
  "a pod that passes restricted still does",
  always((pod, context) => {
    if (restrictedViolations(pod).length === 0)
      expect(restrictedViolations(applyDefaults(pod, context).pod)).toEqual([]);
  }),
);

test(
  "unknown fields survive at every level",
  always((pod, context) => {
    const marked = JSON.parse(
      JSON.stringify(pod).replace(/"(spec|securityContext|capabilities)":\{(?=")|\{(?="name")/g, '$&"future":[1],'),
    );
    expectAuthorWins(...withoutNeed("tighten", marked, { ...context, serviceAccounts: [] }));
  }),
);

test(
  "a container that a later webhook adds gets the defaults that it would have had from the start",
  always((...generated) => {
    // What `tighten` has taken from the pod, a later container cannot inherit.
    const [pod, context] = withoutNeed("tighten", ...generated);
    const late = { name: "late", image: "late:1" };
    const add = ({ spec, ...rest }) => ({ ...rest, spec: { ...spec, containers: [...spec.containers, late] } });
    const roomy = { ...context, limitRanges: [] };
    const [first, second] = [add(pod), add(applyDefaults(pod, roomy).pod)].map((each) => {
      const { securityContext, env, volumeMounts } = applyDefaults(each, roomy).pod.spec.containers.at(-1);
      return { securityContext, env, paths: volumeMounts?.map(({ mountPath }) => mountPath) };
    });
    expect(second).toEqual(first);
  }),
);

test(
  "neither the order of the policies nor the accounts that are not needed make a difference",
  always((pod, context) => {
    const needed = accountsNeeded(pod, context);
    const serviceAccounts = context.serviceAccounts.filter(({ metadata }) => needed.includes(metadata.name));
    const other = { ...context, policies: context.policies.toReversed(), serviceAccounts };
    expect(applyDefaults(pod, other)).toEqual(applyDefaults(pod, context));
  }),
);

function pathsIn(value, path = []) {
  if (typeof value !== "object" || value === null) return [path];
  return [path, ...Object.entries(value).flatMap(([key, child]) => pathsIn(child, [...path, key]))];
}

test("no value in a pod's place, however mistyped, makes the core throw", () => {
  const junk = fc.constantFrom(null, 0, true, "text", [], {}, [null], [[]], [1], [{}], { name: 1 });
  const damage = fc.array(fc.tuple(fc.nat(), junk), { minLength: 1, maxLength: 4 });
  const survivesDamage = (pod, context, blows) => {
    const damaged = structuredClone(pod);
    for (const [choice, value] of blows) {
      const paths = pathsIn(damaged).slice(1);
      const path = paths[choice % paths.length];
      path.slice(0, -1).reduce((node, key) => node[key], damaged)[path.at(-1)] = structuredClone(value);
    }
    const result = applyDefaults(damaged, context);
    expect(toPatch(damaged, stampedDecisions(result))).toBeInstanceOf(Array);
    expectAccountedFor(damaged, context);
  };
  fc.assert(fc.property(pods, contexts, damage, survivesDamage), { ...RUNS, numRuns: RUNS.numRuns * 2 });
});

describe.skipIf(!hasCorpus)("on each pod template of the corpus", () => {
  test.each([...PROFILES, "the platform policy"])("the laws hold under %s", (name) => {
    const platform = {
      policies: [parsePolicy(platformPolicy()).policy],
      namespace: { metadata: { labels: { tier: "production" } } },
    };
    const context = PROFILES.includes(name) ? { profile: name } : platform;
    const templates = corpusWorkloads().map(({ object }) => templateOf(object));
    expect(templates.length).toBeGreaterThan(100);
    for (const template of templates) {
      for (const law of [expectAuthorWins, expectIdempotent, expectAccountedFor]) law(template, context);
    }
  });
});
