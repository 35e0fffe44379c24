import type { IncomingMessage } from "node:http";
import type { Client, RequestOptions } from "./client.ts";
import { readText } from "./exchange.ts";
import { PODS, pathOf } from "./resources.ts";

/** Which log, and the API server's own options for how much of it. */
export interface LogRequest {
  namespace?: string;
  pod?: string;
  container?: string;
  previous?: boolean;
  follow?: boolean;
  timestamps?: boolean;
  tailLines?: number;
  limitBytes?: number;
  sinceSeconds?: number;
  sinceTime?: string;
}

/** A container that has not started, or has just been removed, is a refusal: 400, 404 or 500. */
export function openContainerLog(
  client: Client,
  { namespace, pod, ...query }: LogRequest,
  options?: RequestOptions,
): Promise<IncomingMessage> {
  return client.stream({ ...options, path: `${pathOf(PODS, namespace, pod)}/log`, query });
}

/** The log as text. Empty if the runtime has dropped it, which the kubelet reports in the body of a 200 reply. */
export async function readContainerLog(client: Client, request: LogRequest, options?: RequestOptions): Promise<string> {
  const text = await readText(await openContainerLog(client, request, options));
  return text.startsWith("unable to retrieve container logs") ? "" : text;
}
