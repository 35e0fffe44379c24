import type { V1Pod, V1SecurityContext } from "@kubernetes/client-node";
import { table } from "../../plugin/report/table.ts";

const security = (pod: V1Pod): V1SecurityContext => pod.spec?.containers[0]?.securityContext ?? {};

const ROWS: Record<string, (pod: V1Pod) => unknown> = {
  runAsNonRoot: (pod) => security(pod).runAsNonRoot,
  runAsUser: (pod) => security(pod).runAsUser,
  allowPrivilegeEscalation: (pod) => security(pod).allowPrivilegeEscalation,
  "capabilities.drop": (pod) => security(pod).capabilities?.drop,
  seccompProfile: (pod) => security(pod).seccompProfile?.type,
  "API token": (pod) =>
    pod.spec?.volumes?.some(({ name }) => name.startsWith("kube-api-access")) ? "mounted" : "none",
  "example.com/cost-center": (pod) => pod.metadata?.annotations?.["example.com/cost-center"],
};

/** A column for each pod, under its heading. */
export function comparison(pods: Record<string, V1Pod>): string {
  const rows = Object.entries(ROWS).map(([name, read]) => [
    name,
    ...Object.values(pods).map((pod) => `${read(pod) ?? "-"}`),
  ]);
  return table([["", ...Object.keys(pods)], ...rows]);
}
