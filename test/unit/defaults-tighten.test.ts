import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { restrictedViolations } from "../../plugin/audit/pod-security.ts";
import { applyDefaults } from "../../shared/defaults/apply-defaults.ts";
import { needsInForce } from "../../shared/defaults/needs-in-force.ts";
import { containersOf } from "../../shared/defaults/pod.ts";
import { capabilityNames } from "../../shared/defaults/privileges.ts";
import { BASELINE_CAPABILITIES, CAPABILITIES } from "../../shared/policy/needs.ts";
import { defaulted } from "../defaults/examples.ts";
import { contexts, pods, withoutNeed } from "../defaults/generate.ts";
import { expectAccountedFor, expectAuthorWins, expectIdempotent } from "../defaults/laws.ts";
import { policy } from "../defaults/policies.ts";

const LOOSE = {
  runAsUser: 0,
  runAsNonRoot: false,
  readOnlyRootFilesystem: false,
  allowPrivilegeEscalation: true,
  capabilities: { add: ["CHOWN", "NET_BIND_SERVICE", "CAP_SYS_ADMIN"] },
};
const tightened = (needs, options = {}) =>
  defaulted({
    container: { securityContext: LOOSE },
    policy: { images: [{ match: "web", profile: "hardened", tighten: true, ...needs }] },
    ...options,
  });

test("each loose value is replaced, and a capability that the entry lists stays", () => {
  const { pod, security, decisions } = tightened({ runAsUser: 998, capabilities: ["NET_BIND_SERVICE"] });
  expect(security).toEqual({
    runAsUser: 998,
    runAsGroup: 998,
    runAsNonRoot: true,
    readOnlyRootFilesystem: true,
    allowPrivilegeEscalation: false,
    capabilities: { add: ["NET_BIND_SERVICE"], drop: ["ALL"] },
    seccompProfile: { type: "RuntimeDefault" },
  });
  expect(restrictedViolations(pod)).toEqual([]);
  const removed = decisions.filter(({ action }) => action === "remove");
  expect(removed.map(({ value }) => value)).toEqual([0, false, "CAP_SYS_ADMIN", "CHOWN", true, false]);
  expect(removed).toMatchObject(Array(6).fill({ rule: "tighten", need: "tighten", policy: "team", container: "web" }));
});

test.each([
  [{ runAsUser: 0 }, { runAsUser: 0, runAsNonRoot: false, readOnlyRootFilesystem: true }],
  [{ capabilities: ["CHOWN"] }, { runAsUser: 0, capabilities: { add: ["CHOWN"], drop: ["ALL"] } }],
  [{ escalation: true }, { allowPrivilegeEscalation: true, runAsUser: 65532 }],
  [{ profile: "restricted" }, { readOnlyRootFilesystem: false, runAsNonRoot: true }],
  [{ profile: "baseline" }, { runAsUser: 0, readOnlyRootFilesystem: false, allowPrivilegeEscalation: false }],
  [{ profile: "none" }, LOOSE],
  [{ tighten: false }, LOOSE],
])("with %j the container has %j", (needs, expected) => {
  expect(tightened(needs).security).toMatchObject(expected);
});

describe("a root that the author wrote for the whole pod", () => {
  const securityContext = { runAsUser: 0, runAsNonRoot: false, fsGroup: 1 };

  test("is taken from the pod, which Pod Security would refuse for it", () => {
    const { pod, spec, security } = tightened({ runAsUser: 998 }, { container: {}, spec: { securityContext } });
    expect([spec.securityContext, security.runAsUser, restrictedViolations(pod)]).toEqual([{ fsGroup: 1 }, 998, []]);
  });

  test("stays with a container that is not tightened", () => {
    const initContainers = [{ name: "chown", image: "busybox" }];
    const { spec } = tightened({ runAsUser: 998 }, { container: {}, spec: { securityContext, initContainers } });
    expect(spec.initContainers[0].securityContext).toMatchObject({ runAsUser: 0, runAsNonRoot: false });
  });
});

test("a container that was root in a pod of another user gets the user that it needs", () => {
  const { security } = tightened({ runAsUser: 998 }, { spec: { securityContext: { runAsUser: 1000 } } });
  expect(security).toMatchObject({ runAsUser: 998, runAsGroup: 998 });
});

describe("for generated pods and policies", () => {
  const RUNS = { seed: Number(process.env.SEED ?? 1), numRuns: Number(process.env.RUNS ?? 400) };
  // The weakest policy, so that the generated entries still decide the other needs.
  const last = fc.record({ match: fc.constantFrom("*", "nginx"), profile: fc.constantFrom("baseline", "hardened") });
  const always = (law) => () => {
    const withTighten = (pod, context, entry) => {
      const images = [{ ...entry, tighten: true }];
      law(pod, { ...context, policies: [...context.policies, policy({ priority: -9, images })] });
    };
    fc.assert(fc.property(pods, contexts, last, withTighten), RUNS);
  };

  /** What a container may do, as a runtime reads its pod. */
  function rightsOf({ spec }, name: string): string[] {
    const own = containersOf(spec).find((each) => each.name === name).securityContext ?? {};
    const { runAsUser, runAsNonRoot, seccompProfile } = { ...spec.securityContext, ...own };
    const [add, drop] = [own.capabilities?.add, own.capabilities?.drop].map(capabilityNames);
    const initial = add.includes("ALL") ? CAPABILITIES : [...BASELINE_CAPABILITIES, "NET_RAW"];
    const held = [...(drop.includes("ALL") ? [] : initial), ...add.filter((each) => each !== "ALL")];
    return [
      ...held.filter((each) => !drop.includes(each)),
      ...(runAsUser || runAsNonRoot ? [] : ["root"]),
      ...(own.readOnlyRootFilesystem ? [] : ["write"]),
      ...(own.allowPrivilegeEscalation === false ? [] : ["escalate"]),
      ...(seccompProfile && seccompProfile.type !== "Unconfined" ? [] : ["any system call"]),
    ];
  }

  test(
    "it never loosens, and a container that does not ask for it keeps its rights",
    always((pod, context) => {
      const [tight, plain] = [applyDefaults(pod, context), applyDefaults(...withoutNeed("tighten", pod, context))];
      for (const { name } of containersOf(pod.spec)) {
        const [now, before] = [rightsOf(tight.pod, name), rightsOf(plain.pod, name)];
        expect(before, name).toEqual(expect.arrayContaining(now));
        if (needsInForce(pod, name, context).needs.tighten) continue;
        // Once no container of an OpenShift pod is root, all get a seccomp profile.
        expect([...now, "any system call"], name).toEqual(expect.arrayContaining(before));
      }
      if (restrictedViolations(plain.pod).length === 0) expect(restrictedViolations(tight.pod)).toEqual([]);
    }),
  );

  test(
    "it replaces nothing else that the author wrote",
    always((pod, context) => {
      const isLoose = (key, value) => (key === "add" ? Array.isArray(value) : LOOSE[key] === value);
      const rest = JSON.parse(JSON.stringify(pod, (key, value) => (isLoose(key, value) ? undefined : value)));
      expectAuthorWins(pod, context, rest);
    }),
  );

  test("a second pass changes nothing", always(expectIdempotent));
  test("its patch applies", always(expectAccountedFor));
});
