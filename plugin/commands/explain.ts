import { isKind } from "../../shared/kube/objects.ts";
import { templatesIn } from "../app/custom-templates.ts";
import { InputError } from "../app/errors.ts";
import { clusterLookups } from "../audit/account-risks.ts";
import { totalsOf, type WorkloadReport } from "../audit/finding.ts";
import { auditSubjectOf, auditWorkload } from "../audit/findings.ts";
import { getWorkloads, parseReferences } from "../audit/workloads.ts";
import { readContexts } from "../render/contexts.ts";
import { renderFiles } from "../render/load.ts";
import { explanation } from "../report/audit.ts";
import { type Args, defineCommand, type Flags } from "./cli/command.ts";
import { APP_FLAGS, DEFAULTS_FLAGS, JSON_OUTPUT } from "./cli/flags.ts";
import type { CommandSession } from "./cli/session.ts";

const flags = { ...APP_FLAGS, ...DEFAULTS_FLAGS, ...JSON_OUTPUT } satisfies Flags;

type ExplainArgs = Args<typeof flags>;

interface Explained {
  workloads: WorkloadReport[];
  namespace: string;
}

async function explainFiles(args: ExplainArgs, session: CommandSession): Promise<Explained> {
  const { positionals, policy, profile, fromCluster } = args;
  const [name, extra] = positionals;
  if (extra !== undefined || name?.includes("/"))
    throw new InputError("explain takes either KIND/NAME or -f, not both");
  const options = { name, anyName: true, allowsRepeats: true, policy, profile, fromCluster };
  const { objects, workloads, namespace } = await renderFiles(args, options, session);
  const input = objects
    .filter((object) => isKind(object, "Secret"))
    .map(({ metadata }) => `${metadata.namespace ?? namespace}/${metadata.name}`);
  const lookups = fromCluster ? clusterLookups((await session.cluster()).client, session, { input }) : undefined;
  const reports = workloads.flatMap(({ written, templates }) =>
    templates.map((at) => auditWorkload(auditSubjectOf(written, at.context, at), { lookups })),
  );
  return { workloads: await Promise.all(reports), namespace };
}

async function explainLive(args: ExplainArgs, session: CommandSession): Promise<Explained> {
  const { positionals } = args;
  if (positionals.length === 0) throw new InputError("name a workload, such as deployment/web, or a file with -f");
  if (args.set.length + args.image.length > 0)
    throw new InputError("--set and --image change what -f reads, and there is no -f");
  const references = parseReferences(positionals);
  const cluster = await session.cluster();
  const { client, namespace } = cluster;
  const input = await getWorkloads(cluster, references);
  const contexts = await readContexts({ input, namespace }, { ...args, fromCluster: true }, session);
  const lookups = clusterLookups(client, session, {});
  const reports = input.flatMap((object) =>
    templatesIn(object).map((at) => auditWorkload(auditSubjectOf(object, contexts.of(object, at), at), { lookups })),
  );
  return { workloads: await Promise.all(reports), namespace };
}

export const command = defineCommand({
  usage: "[KIND/NAME...]",
  summary: "Show each default that a workload gets, with its reason and policy",
  examples: [
    ["Explain a file, offline", "kubectl app explain -f app.yaml"],
    ["Explain it under the cluster's policies", "kubectl app explain -f app.yaml --from-cluster"],
    ["Explain a workload in the cluster", "kubectl app explain deployment/web"],
  ],
  flags,
  async run(args, session) {
    const hasFiles = args.filename.length > 0 || args.kustomize !== undefined;
    const { workloads, namespace } = await (hasFiles ? explainFiles : explainLive)(args, session);
    const withNamespace = workloads.some((report) => report.namespace !== namespace);
    if (args.output) session.stdout.json({ workloads, summary: totalsOf(workloads) });
    else
      session.stdout.line(
        workloads.map((report) => explanation(report, withNamespace)).join("\n\n") || "The input has no pod templates.",
      );
    return 0;
  },
});
