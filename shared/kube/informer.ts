import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { fromJson } from "../json.ts";
import type { Client, RequestOptions } from "./client.ts";
import { ApiError, GatewayError, hasStatus, retryAfter, type StatusDetails, UnreachableError } from "./errors.ts";
import type { KubeObject } from "./objects.ts";
import { METADATA, METADATA_LIST } from "./resources.ts";

interface InformerOptions<Source, Kept> extends Pick<RequestOptions, "query" | "retryFor"> {
  metadataOnly?: boolean;
  signal: AbortSignal;
  /** How long each watch lasts. The shorter, the sooner a connection that died unannounced is noticed. */
  watchSeconds?: number;
  /** The part of an object that is worth its memory. */
  keep: (object: Source) => Kept;
  /** Called after each change to `items`, with its key, or with none when the whole list was read. */
  onChange?: (key?: string) => void;
  /** For a user who may not list the collection: polled in place of the list and the watch. */
  fetchEach?: () => Promise<Source[]>;
  onError?: (error: unknown) => void;
}

/** A collection kept current by a watch. While the API server is away it holds what it last saw. */
export interface Informer<Kept> {
  /** By `informerKey`. */
  items: ReadonlyMap<string, Kept>;
  /** Resolves when the first list has been answered, or with the error if it has failed. */
  attempted: Promise<unknown>;
  /** When the API server was last heard from; `undefined` until a list has succeeded. */
  heardAt: number | undefined;
  /** Why it is not current; `undefined` while the watch runs. */
  error: unknown;
  /** Drops the watch and lists again. Resolves as `attempted` does. */
  refresh(): Promise<unknown>;
}

type WatchEvent<Source> =
  | { type: "ADDED" | "MODIFIED" | "DELETED" | "BOOKMARK"; object: Source }
  | { type: "ERROR"; object: { message: string; code: number; details?: StatusDetails } };

const LONGEST_PAUSE = 2000;

export function informerKey({ namespace, name = "" }: { namespace?: string; name?: string }): string {
  return namespace ? `${namespace}/${name}` : name;
}

function parseEvent<Source>(line: string): WatchEvent<Source> {
  try {
    const event = fromJson(line) as WatchEvent<Source>;
    if (event.type && event.object) return event;
  } catch {}
  throw new UnreachableError("a watch was answered with something that is not an event");
}

export function startInformer<Source extends KubeObject, Kept>(
  client: Client,
  path: string,
  options: InformerOptions<Source, Kept>,
): Informer<Kept> {
  const { keep, onChange, onError, query, metadataOnly, retryFor = 0, watchSeconds = 240 } = options;
  let items = new Map<string, Kept>();
  let resourceVersion: string | undefined;
  let running = new AbortController();

  async function list(signal: AbortSignal): Promise<void> {
    const fresh = new Map<string, Kept>();
    let version: string | undefined;
    const add = (objects: Source[]): void => {
      for (const object of objects) fresh.set(informerKey(object.metadata), keep(object));
    };
    try {
      const accept = metadataOnly ? METADATA_LIST : undefined;
      for await (const page of client.pages<Source>(path, { query, accept, signal, retryFor })) {
        add(page.items);
        version = page.resourceVersion;
      }
    } catch (error) {
      if (!options.fetchEach || !hasStatus(error, 403)) throw error;
      add(await options.fetchEach());
    }
    signal.throwIfAborted();
    items = fresh;
    resourceVersion = version;
    Object.assign(state, { items, heardAt: Date.now(), error: undefined });
    onChange?.();
  }

  function take(event: WatchEvent<Source>): void {
    if (event.type === "ERROR") throw new ApiError(event.object.message, event.object.code, "", event.object.details);
    state.heardAt = Date.now();
    resourceVersion = event.object.metadata.resourceVersion;
    if (event.type === "BOOKMARK") return;
    const key = informerKey(event.object.metadata);
    if (event.type === "DELETED") items.delete(key);
    else items.set(key, keep(event.object));
    onChange?.(key);
  }

  async function watch(signal: AbortSignal): Promise<void> {
    const watchQuery = { watch: true, allowWatchBookmarks: true, resourceVersion, timeoutSeconds: watchSeconds };
    // The server ends every watch on time, so a longer silence is a connection that died unannounced.
    const timeout = (watchSeconds + 5) * 1000;
    const accept = metadataOnly ? METADATA : undefined;
    const request = { path, query: { ...query, ...watchQuery }, accept, signal, timeout, retryFor: 0 };
    const response = await client.stream(request);
    response.setTimeout(timeout, () => response.destroy(new UnreachableError("the API server has gone silent")));
    Object.assign(state, { heardAt: Date.now(), error: undefined });
    for await (const line of createInterface({ input: response })) {
      signal.throwIfAborted();
      take(parseEvent(line));
    }
  }

  /** Lists, then watches for as long as the signal allows. */
  async function run(signal: AbortSignal, onAttempted: (error?: unknown) => void): Promise<void> {
    resourceVersion = undefined;
    for (let pause = 100; !signal.aborted; ) {
      const started = Date.now();
      let asked = 0;
      try {
        if (resourceVersion === undefined) await list(signal);
        onAttempted();
        if (resourceVersion !== undefined) await watch(signal);
      } catch (error) {
        if (signal.aborted) break;
        // A cut or throttled watch resumes. After a refusal or a long time it lists again, since its version may have
        // expired.
        const wasRefused = (error instanceof ApiError || error instanceof GatewayError) && error.status !== 429;
        if (wasRefused || Date.now() - started > watchSeconds * 1000) resourceVersion = undefined;
        if (!hasStatus(error, 410)) {
          state.error = error;
          onError?.(error);
        }
        asked = retryAfter(error);
        onAttempted(error);
      }
      pause = Date.now() - started > LONGEST_PAUSE ? 100 : Math.min(pause * 2, LONGEST_PAUSE);
      await sleep(Math.max(asked, pause * (0.5 + Math.random() / 2)), undefined, { signal }).catch(() => {});
    }
    onAttempted();
  }

  function refresh(): Promise<unknown> {
    running.abort();
    running = new AbortController();
    if (options.signal.aborted) running.abort();
    return new Promise((resolve) => void run(running.signal, resolve));
  }

  options.signal.addEventListener("abort", () => running.abort(), { once: true });
  const state: Informer<Kept> = { items, attempted: refresh(), refresh, heardAt: undefined, error: undefined };
  return state;
}
