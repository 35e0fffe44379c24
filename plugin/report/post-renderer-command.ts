import type { ConnectionFlags } from "../../shared/kube/credentials/context.ts";
import { labelOf, type Ref } from "../../shared/kube/objects.ts";
import { shellWord } from "../health/likely-default.ts";
import { withoutCredentials } from "../input/credentials.ts";
import type { HelmSetUp } from "../input/helm.ts";

/** The `harden -o values` that was run. */
export interface Invocation {
  args: Pick<ConnectionFlags, "context" | "kubeconfig"> & {
    chart?: string;
    version?: string;
    values: string[];
    policy: string[];
    toolsImage?: string;
  };
  namespace: string;
  release: string;
  isInstalled: boolean;
  /** `plugin` is the directory of our plugin for Helm 4. */
  helm: HelmSetUp & { plugin: string };
  hasValues: boolean;
  /** Whether `--policy` holds the whole result as it is now. */
  hasPolicy: boolean;
  /** The hooks and tests that values cannot harden whole. */
  hooks: Ref[];
}

const [VALUES_FILE, POLICY_FILE] = ["hardened.yaml", "needs.yaml"];

function flag(name: string, value: string | undefined): string[] {
  return value === undefined ? [] : [`--${name}=${value}`];
}

function ownValues({ args, isInstalled, helm }: Invocation): string[] {
  if (args.values.length > 0 || !isInstalled) return args.values.flatMap((file) => ["-f", file]);
  // Helm before 3.14 has only --reuse-values, which also keeps the defaults of the chart's earlier version.
  return [helm.major === 3 && helm.minor < 14 ? "--reuse-values" : "--reset-then-reuse-values"];
}

function upgradeCommand(invocation: Invocation, policies: readonly string[]): string {
  const { args, namespace, release, isInstalled, helm, hasValues } = invocation;
  // Helm passes on neither its namespace nor its cluster.
  const passed = [
    ...(helm.major === 3 ? ["post-render"] : []),
    `--namespace=${namespace}`,
    "--from-cluster",
    ...flag("context", args.context),
    ...flag("kubeconfig", args.kubeconfig),
    ...flag("tools-image", args.toolsImage),
    ...policies.flatMap((file) => flag("policy", file)),
  ];
  const words = [
    ...[
      "helm",
      "upgrade",
      ...(isInstalled ? [] : ["--install"]),
      release,
      withoutCredentials(args.chart ?? ""),
      "-n",
      namespace,
    ],
    ...flag("version", args.version),
    ...flag("kube-context", args.context),
    ...flag("kubeconfig", args.kubeconfig),
    ...ownValues(invocation),
    ...(hasValues ? ["-f", VALUES_FILE] : []),
    ...["--post-renderer", "kubectl-app", ...passed.flatMap((word) => flag("post-renderer-args", word))],
  ];
  return words.map(shellWord).join(" ");
}

/** The commands that give a release what its chart cannot express. */
export function postRendererText(invocation: Invocation): string {
  const { args, helm, hasValues, hasPolicy, hooks } = invocation;
  const file = args.policy.includes(POLICY_FILE) ? `next-${POLICY_FILE}` : POLICY_FILE;
  const files = [
    hasValues && `these values in ${VALUES_FILE}`,
    !hasPolicy && `what this command prints with -o policy in ${file}`,
  ].filter(Boolean);
  const lines = [
    `The post-renderer supplies the rest${files.length > 0 ? `. With ${files.join(", and ")}` : ""}:`,
    helm.major > 3 && !helm.hasPlugin && `  helm plugin install ${shellWord(helm.plugin)}`,
    `  ${upgradeCommand(invocation, hasPolicy ? args.policy : [file])}`,
    helm.major === 3 &&
      hooks.length > 0 &&
      `Helm 3 passes no hook or test to a post-renderer, so ${hooks.map((hook) => labelOf(hook)).join(", ")} needs Helm 4 or the webhook.`,
  ];
  return lines.filter(Boolean).join("\n");
}
