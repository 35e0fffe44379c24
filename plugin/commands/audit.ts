import type { Cluster } from "../../shared/kube/cluster.ts";
import { InputError } from "../app/errors.ts";
import { auditCluster, auditRelease } from "../audit/audit.ts";
import { auditFiles } from "../audit/files.ts";
import { type Audit, totalsOf } from "../audit/finding.ts";
import { readHelmRelease } from "../input/helm-release.ts";
import { auditJson, auditText, changesText } from "../report/audit.ts";
import { auditSarif } from "../report/audit-sarif.ts";
import { defineCommand } from "./cli/command.ts";
import { ALL_NAMESPACES, DEFAULTS_FLAGS, INPUT_FLAGS, JSON_OUTPUT, TOOLS_IMAGE } from "./cli/flags.ts";

export const command = defineCommand({
  summary: "Show where each workload stands with the defaults, what they would change, and what could break",
  examples: [
    ["Audit one namespace", "kubectl app audit -n shop"],
    ["Audit a Helm release, with its hooks and tests", "kubectl app audit --release shop -n shop"],
    ["See what stands between the cluster and restricted", "kubectl app audit -A --profile restricted"],
    ["See what a policy would change, before applying it", "kubectl app audit -A --policy platform.yaml --changes"],
    ["Check files in CI, with no cluster", "kubectl app audit -f deploy --profile restricted --check -o sarif"],
  ],
  flags: {
    ...ALL_NAMESPACES,
    release: { type: "string", describe: "A Helm release to audit, with its hooks and tests" },
    ...INPUT_FLAGS,
    policy: { ...DEFAULTS_FLAGS.policy, describe: "A file of WorkloadDefaults to try, as if they had been applied" },
    profile: DEFAULTS_FLAGS.profile,
    ...TOOLS_IMAGE,
    changes: { type: "boolean", describe: "Show only what --policy or --profile changes, field by field" },
    logs: { type: "boolean", describe: "Also read the pods' logs, for denials that a default probably caused" },
    check: { type: "boolean", describe: "Exit with 1 if there is a risk that no policy accepts" },
    output: { ...JSON_OUTPUT.output, choices: ["json", "sarif"] },
  },
  async run(args, session) {
    const hasFiles = args.filename.length > 0 || args.kustomize !== undefined;
    if (hasFiles && args.allNamespaces) throw new InputError("audit takes either -A or files, not both");
    if (args.release && (hasFiles || args.allNamespaces))
      throw new InputError("--release goes with neither -A nor files");
    if (hasFiles && args.logs) throw new InputError("--logs reads running pods, so it does not go with files");
    if (args.changes && args.policy.length === 0 && !args.profile) {
      throw new InputError("--changes shows what a policy changes; name one with --policy, or give --profile");
    }
    if (args.changes && args.output === "sarif") throw new InputError("--changes prints text or -o json, not SARIF");

    async function auditLive(cluster: Cluster): Promise<Audit> {
      const { namespace } = cluster;
      if (!args.release) return auditCluster(cluster, args.allNamespaces ? "all" : [namespace], args, session);
      return auditRelease(cluster, await readHelmRelease(args.release, namespace, args, session.env), args, session);
    }
    const audit = await (hasFiles ? auditFiles(args, session) : auditLive(await session.cluster()));

    const withNamespace = args.allNamespaces || new Set(audit.workloads.map(({ namespace }) => namespace)).size > 1;
    if (args.output) session.stdout.json((args.output === "sarif" ? auditSarif : auditJson)(audit));
    else session.stdout.line((args.changes ? changesText : auditText)(audit, withNamespace));
    return args.check && totalsOf(audit.workloads).atRisk > 0 ? 1 : 0;
  },
});
