import { WebSocket } from "ws";
import { parseRecord } from "../json.ts";
import type { Connection } from "./connection.ts";
import { ApiError, messageOf, type StatusDetails, UnreachableError } from "./errors.ts";
import { PODS, pathOf } from "./resources.ts";

interface ExecRequest {
  namespace: string;
  pod: string;
  container: string;
  command: readonly string[];
  signal?: AbortSignal;
}

export interface ExecResult {
  /** `undefined` if the command could not be started, or its container went away. */
  exitCode?: number;
  stdout: string;
  stderr: string;
}

/** Each message opens with the number of its stream. The third stream carries one `Status`. */
const PROTOCOL = "v4.channel.k8s.io";
const MOST_BYTES = 16 * 1024 * 1024;

function resultOf(streams: Buffer[][]): ExecResult {
  const [, stdout = "", stderr = "", last = ""] = streams.map((chunks) => Buffer.concat(chunks).toString());
  const { status, message = "", details } = parseRecord(last) ?? {};
  if (status === "Success") return { exitCode: 0, stdout, stderr };
  const code = (details as StatusDetails | undefined)?.causes?.find(({ reason }) => reason === "ExitCode")?.message;
  return code ? { exitCode: Number(code), stdout, stderr } : { stdout, stderr: `${stderr}${message}` };
}

/** Runs a command in a container, with no input, and collects its output. */
export async function execInPod(connection: Connection, request: ExecRequest): Promise<ExecResult> {
  const { namespace, pod, container, command, signal } = request;
  const url = new URL(connection.server);
  url.pathname = `${url.pathname.replace(/\/$/, "")}${pathOf(PODS, namespace, pod)}/exec`;
  const words = command.map((word): [string, string] => ["command", word]);
  url.search = String(new URLSearchParams([["container", container], ["stdout", "1"], ["stderr", "1"], ...words]));
  const { agent, headers } = await connection.credentials();
  signal?.throwIfAborted();

  // Node takes a list for a header that repeats, which the library's types leave out.
  const socket = new WebSocket(url, PROTOCOL, { agent, headers: headers as unknown as Record<string, string> });
  const streams: Buffer[][] = [[], [], [], []];
  let bytes = 0;
  let abort = (): void => {};
  return new Promise<ExecResult>((resolve, reject) => {
    abort = (): void => reject(signal?.reason);
    signal?.addEventListener("abort", abort);
    socket.on("message", (data: Buffer) => {
      bytes += data.length;
      if (bytes < MOST_BYTES || data[0] === 3) streams[data[0] ?? 0]?.push(data.subarray(1));
    });
    socket.on("close", () => resolve(resultOf(streams)));
    socket.on("unexpected-response", (_, { statusCode = 0, statusMessage }) =>
      reject(new ApiError(`cannot run a command in pod ${pod}: ${statusMessage}`, statusCode)),
    );
    socket.on("error", (cause) =>
      reject(new UnreachableError(`cannot reach pod ${pod}: ${messageOf(cause)}`, { cause })),
    );
  }).finally(() => {
    signal?.removeEventListener("abort", abort);
    socket.terminate();
  });
}
