import { randomBytes } from "node:crypto";
import { valueAt } from "../json.ts";
import type { Connection } from "./connection.ts";
import { hasStatus, ignoring } from "./errors.ts";
import type { KubeObject } from "./objects.ts";
import { createTransport, type Request, type Transport, type TransportOptions } from "./transport.ts";

export type RequestOptions = Omit<Request, "method" | "path" | "body" | "contentType">;

interface RemoveOptions extends RequestOptions {
  uid?: string;
  /** The object stays until what it owns is gone. */
  foreground?: boolean;
  dryRun?: boolean;
}

interface Page<T> {
  items: T[];
  resourceVersion: string;
}

interface ListBody<T> {
  apiVersion: string;
  kind: string;
  metadata: { resourceVersion: string; continue?: string };
  items: T[] | null;
}

/** Plain JSON in and out. Paths come from `pathOf`. */
export interface Client extends Transport {
  request<T = KubeObject>(request: Request): Promise<T>;
  /** Resolves with `undefined` if there is no such object. */
  get<T = KubeObject>(path: string, options?: RequestOptions): Promise<T | undefined>;
  pages<T = KubeObject>(path: string, options?: RequestOptions): AsyncGenerator<Page<T>>;
  list<T = KubeObject>(path: string, options?: RequestOptions): Promise<T[]>;
  create<T = KubeObject>(path: string, body: T, options?: RequestOptions): Promise<T>;
  /** Compare-and-swap when the body has a `resourceVersion`. */
  replace<T = KubeObject>(path: string, body: T, options?: RequestOptions): Promise<T>;
  /** A JSON Patch if `patch` is a list, else a JSON merge patch. */
  patch<T = KubeObject>(path: string, patch: object, options?: RequestOptions): Promise<T>;
  /**
   * Resolves with whether there was such an object. With a `uid`, another object of that name stays, and gives a 409.
   */
  remove(path: string, options?: RemoveOptions): Promise<boolean>;
}

/** Chooses the name that `generateName` asks for, so that a second try of a create cannot make a second object. */
function withName(object: KubeObject): KubeObject {
  const { name, generateName } = object.metadata ?? {};
  if (name || !generateName) return object;
  const generated = generateName.slice(0, 58) + randomBytes(3).toString("hex").slice(0, 5);
  return { ...object, metadata: { ...object.metadata, name: generated } };
}

/** Tells our own create from someone else's of the same name. Admission may have added labels and annotations. */
function isMadeFrom(live: KubeObject, sent: KubeObject): boolean {
  return [["metadata", "labels"], ["metadata", "annotations"], ["data"]].every((path) =>
    Object.entries(valueAt(sent, path) ?? {}).every(([key, value]) => valueAt(live, [...path, key]) === value),
  );
}

export function createClient(connection: Connection, transportOptions: TransportOptions = {}): Client {
  const transport = createTransport(connection, transportOptions);

  async function request<T>(details: Request): Promise<T> {
    return (await transport.send(details)).body as T;
  }

  async function create<T>(path: string, given: T, options?: RequestOptions): Promise<T> {
    const body = options?.query?.dryRun ? given : withName(given as KubeObject);
    try {
      return await request<T>({ ...options, method: "POST", path, body });
    } catch (error) {
      if (!hasStatus(error, 409) || !error.followsLostReply) throw error;
      const sent = body as KubeObject;
      const live = await request<KubeObject>({ ...options, path: `${path}/${sent.metadata.name}`, query: {} });
      if (!isMadeFrom(live, sent)) throw error;
      return live as T;
    }
  }

  async function* pages<T>(path: string, options: RequestOptions = {}): AsyncGenerator<Page<T>> {
    let next: string | undefined;
    do {
      const query = { limit: 500, ...options.query, continue: next };
      const { apiVersion, kind, metadata, items } = await request<ListBody<T>>({ ...options, path, query });
      // Lists of built-in kinds leave these two out of their items.
      const type = { apiVersion, kind: kind.replace(/List$/, "") };
      yield { items: (items ?? []).map((item) => ({ ...type, ...item })), resourceVersion: metadata.resourceVersion };
      next = metadata.continue;
    } while (next);
  }

  return {
    ...transport,
    request,
    pages,
    get: <T>(path: string, options?: RequestOptions) => request<T>({ ...options, path }).catch(ignoring(404)),
    async list<T>(path: string, options?: RequestOptions): Promise<T[]> {
      const items: T[] = [];
      for await (const page of pages<T>(path, options)) items.push(...page.items);
      return items;
    },
    create,
    replace: (path, body, options) => request({ ...options, method: "PUT", path, body }),
    patch<T>(path: string, body: object, options?: RequestOptions): Promise<T> {
      const contentType = Array.isArray(body) ? "application/json-patch+json" : "application/merge-patch+json";
      return request({ ...options, method: "PATCH", path, body, contentType });
    },
    async remove(path, { uid, foreground, dryRun, ...options } = {}): Promise<boolean> {
      // With a body, the API server reads `dryRun` there alone. The query says it for audit logs and proxies.
      const query = { ...options.query, dryRun: dryRun ? "All" : undefined };
      const body = {
        propagationPolicy: foreground ? "Foreground" : "Background",
        preconditions: { uid },
        dryRun: dryRun ? ["All"] : undefined,
      };
      try {
        await request({ ...options, method: "DELETE", path, query, body });
        return true;
      } catch (error) {
        if (hasStatus(error, 404)) return error.followsLostReply;
        throw error;
      }
    },
  };
}

/** For a request that is tried once, and given up after this many milliseconds. */
export function within(timeout: number): RequestOptions {
  return { retryFor: 0, signal: AbortSignal.timeout(timeout) };
}
