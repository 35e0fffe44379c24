import { parseRecord } from "../../shared/json.ts";
import type { ConnectionFlags } from "../../shared/kube/credentials/context.ts";
import type { KubeObject } from "../../shared/kube/objects.ts";
import { didYouMean, Failure, InputError } from "../app/errors.ts";
import { HelmError, runHelm } from "./helm.ts";
import { parseDocuments } from "./parse.ts";

/** The latest revision of a Helm release. */
export interface HelmRelease {
  name: string;
  /** Its manifest, then its hooks and tests, whether or not they exist now. */
  objects: KubeObject[];
  /** Those that the user gave, without the chart's defaults. */
  values: Record<string, unknown>;
}

/** Helm's own rule. */
const RELEASE_NAME = /^(?=.{1,53}$)[a-z\d]([-a-z\d]*[a-z\d])?(\.[a-z\d]([-a-z\d]*[a-z\d])?)*$/;

export function checkReleaseName(name: string): void {
  if (!RELEASE_NAME.test(name)) throw new InputError(`"${name}" cannot be the name of a Helm release`);
}

/**
 * kubectl's flags that Helm has no match for. Ignoring one would read the release from another cluster, or as another
 * user.
 */
const UNKNOWN_TO_HELM = {
  cluster: "--cluster",
  user: "--user",
  asUid: "--as-uid",
  clientCertificate: "--client-certificate",
  clientKey: "--client-key",
} as const;

/**
 * The environment in which Helm reaches the same cluster as we do, as the same user, whatever the user's own HELM_KUBE
 * variables say. As a flag, the token would show in `ps`.
 */
function connectedEnv(flags: ConnectionFlags, env: NodeJS.ProcessEnv): NodeJS.ProcessEnv {
  for (const [field, flag] of Object.entries(UNKNOWN_TO_HELM)) {
    if (flags[field as keyof typeof UNKNOWN_TO_HELM])
      throw new InputError(`helm has no ${flag}, so it cannot go with --release; name a context with --context`);
  }
  return {
    ...env,
    KUBECONFIG: flags.kubeconfig || env.KUBECONFIG,
    HELM_KUBECONTEXT: flags.context,
    HELM_KUBEAPISERVER: flags.server,
    HELM_KUBETOKEN: flags.token,
    HELM_KUBEASUSER: flags.as,
    HELM_KUBEASGROUPS: flags.asGroup?.join(","),
    HELM_KUBECAFILE: flags.certificateAuthority,
    HELM_KUBEINSECURE_SKIP_TLS_VERIFY: flags.insecureSkipTlsVerify ? "true" : undefined,
    HELM_KUBETLS_SERVER_NAME: flags.tlsServerName,
  };
}

export async function readHelmRelease(
  name: string,
  namespace: string,
  flags: ConnectionFlags,
  ownEnv: NodeJS.ProcessEnv,
): Promise<HelmRelease> {
  checkReleaseName(name);
  const env = connectedEnv(flags, ownEnv);
  const helm = (...words: string[]): Promise<string> => runHelm([...words, `--namespace=${namespace}`], { env });

  async function explain(error: unknown): Promise<never> {
    if (!(error instanceof HelmError)) throw error;
    if (error.message !== "release: not found") throw new Failure(`helm cannot read release ${name}: ${error.message}`);
    const names: string[] = (await helm("list", "--short")).match(/\S+/g) ?? [];
    const hint = didYouMean(name, names) || (names.length > 0 ? `; there is ${names.join(", ")}` : "");
    throw new Failure(`there is no Helm release ${name} in namespace ${namespace}${hint}`);
  }

  const reads = [helm("get", "manifest", name), helm("get", "hooks", name), helm("get", "values", name, "-o=json")];
  const [manifest, hooks, values = ""] = await Promise.all(reads).catch(explain);
  const documents = parseDocuments(`${manifest}\n---\n${hooks}`, { file: `release ${name}`, directory: "." });
  return { name, objects: documents.map(({ object }) => object), values: parseRecord(values) ?? {} };
}
