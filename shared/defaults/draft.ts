import type { V1Container, V1PodSecurityContext, V1PodSpec, V1SecurityContext } from "@kubernetes/client-node";
import { isRecord, type Path, valueAt } from "../json.ts";
import type { Context } from "./context.ts";
import type { Decision } from "./decision.ts";
import { isIstioPlaceholder } from "./meshes.ts";
import { type AnnotatedNeeds, readNeedsAnnotation } from "./needs-annotation.ts";
import { Editor } from "./patch.ts";
import { annotationBytes, annotationOf, annotationRoom, isCopier, isSet, items, type Pod } from "./pod.ts";
import type { Settings } from "./settings.ts";
import { runsOnWindows } from "./windows.ts";

export type Why = Pick<Decision, "reason" | "policy" | "need" | "warning">;

export type Rule = (pod: Draft, settings: Settings, context: Context) => void;

/** A rule of the security profile. Its settings are the container's own. */
export type ContainerRule = (container: Container, settings: Settings, context: Context) => void;

/** The pod, or one of its containers: paths start there. Every write goes through here and leaves a decision. */
abstract class Scope {
  protected abstract get node(): unknown;
  protected abstract decide(action: Decision["action"], path: Path, why: Why, value?: unknown): void;

  /** Writes only where the author wrote nothing. */
  fill(path: Path, value: unknown, why: Why): void {
    const written = valueAt(this.node, path);
    if (!isSet(written)) this.decide("add", path, why, value);
    else if (written !== value)
      this.skip(path, { reason: "the author set another value", policy: why.policy, need: why.need });
  }

  /** Inserts into a list, or replaces a value that counts as unwritten. */
  put(path: Path, value: unknown, why: Why): void {
    this.decide("add", path, why, value);
  }

  append(path: Path, value: unknown, why: Why): void {
    const list = valueAt(this.node, path);
    this.put([...path, Array.isArray(list) ? list.length : 0], value, why);
  }

  remove(path: Path, why: Why): void {
    this.decide("remove", path, why);
  }

  removeWhere<Item>(path: Path, matches: (item: Item) => boolean, why: Why): void {
    const list = valueAt(this.node, path);
    if (!Array.isArray(list)) return;
    for (let index = list.length - 1; index >= 0; index--) {
      if (isRecord(list[index]) && matches(list[index])) this.remove([...path, index], why);
    }
  }

  skip(path: Path, why: Why): void {
    this.decide("skip", path, why);
  }
}

/** A pod while the rules work on it. */
export class Draft extends Scope {
  readonly decisions: Decision[] = [];
  isWindows: boolean;
  /** Whether OpenShift might refuse the pod for a seccomp profile. */
  avoidsSeccomp = false;
  /** The emptyDirs that the rules have added. */
  readonly scratchVolumes: string[] = [];
  /** The settings of the containers that have needs, by name. */
  readonly containerSettings = new Map<string, Settings>();
  /** The variables that the rules have added, by container and name. */
  readonly addedVariables = new Map<string, Map<string, Why>>();
  /** Why no further container can be added. */
  whyFull: string | undefined;
  /** The name of the rule that is running, for its decisions. */
  rule = "";
  private readonly editor: Editor<Pod>;
  private listed: Container[] | undefined;
  private annotated: AnnotatedNeeds | undefined;
  private room: number | undefined;

  constructor(
    original: Pod,
    readonly context: Context,
  ) {
    super();
    this.editor = new Editor(original);
    this.isWindows = runsOnWindows(original.spec);
  }

  get node(): Pod {
    return this.editor.root;
  }

  get spec(): V1PodSpec {
    return this.node.spec;
  }

  /** Includes init containers. Inserting a container invalidates the result. */
  get containers(): readonly Container[] {
    this.listed ??= this.listContainers();
    return this.listed;
  }

  get annotatedNeeds(): AnnotatedNeeds {
    this.annotated ??= readNeedsAnnotation(this);
    return this.annotated;
  }

  insertInitContainer(index: number, container: object, why: Why): void {
    this.put(["spec", "initContainers", index], container, why);
    this.listed = undefined;
    // The needs annotation may name this container, so it has to be read again.
    this.annotated = undefined;
  }

  private listContainers(): Container[] {
    const containers: Container[] = [];
    for (const list of ["initContainers", "containers"] as const) {
      const all = this.spec[list];
      if (!Array.isArray(all)) continue;
      for (let index = 0; index < all.length; index++) {
        if (isRecord(all[index]) && typeof all[index]?.name === "string")
          containers.push(new Container(this, list, index));
      }
    }
    return containers;
  }

  annotation(key: string): string | undefined {
    return annotationOf(this.node, key);
  }

  annotate(key: string, value: string, why: Why): void {
    const path = ["metadata", "annotations", key];
    const written = this.annotation(key);
    if (written === value) return;
    this.room ??= annotationRoom(this.node);
    const bytes = annotationBytes(key, value);
    if (written !== undefined) this.skip(path, { ...why, reason: "the author set another value" });
    else if (bytes > this.room) {
      this.skip(path, { ...why, reason: `annotation ${key} would not fit in a pod's 256 KiB`, warning: true });
    } else {
      this.room -= bytes;
      this.put(path, value, why);
    }
  }

  decide(action: Decision["action"], path: Path, why: Why, added?: unknown, container?: string): void {
    if (action === "add" && !this.editor.add(path, added)) return;
    const value = action === "remove" ? this.editor.remove(path) : added;
    const { reason, policy, need, warning } = why;
    this.decisions.push({ rule: this.rule, action, path, value, container, reason, policy, need, warning });
  }
}

export class Container extends Scope {
  constructor(
    readonly pod: Draft,
    readonly list: "initContainers" | "containers",
    private readonly index: number,
  ) {
    super();
  }

  get node(): V1Container {
    return this.pod.spec[this.list]?.[this.index] as V1Container;
  }

  get name(): string {
    return this.node.name;
  }

  /**
   * False for the init containers of `writableCopy`, which are added complete, and for a proxy that Istio will
   * complete.
   */
  get takesDefaults(): boolean {
    if (isIstioPlaceholder(this.node)) return false;
    return this.list === "containers" || !isCopier(this.node);
  }

  /** The container's own setting, else the pod's. */
  effective<Key extends keyof V1SecurityContext & keyof V1PodSecurityContext>(key: Key): V1SecurityContext[Key] {
    return (this.node.securityContext?.[key] ??
      this.pod.spec.securityContext?.[key] ??
      undefined) as V1SecurityContext[Key];
  }

  /**
   * Sets a variable that the container lacks. One that `envFrom` might supply is left alone, since `env` would override
   * it and the webhook may not read those keys. A variable from a need is set even then: it was stated for this
   * container.
   */
  fillEnv(name: string, value: string, why: Why): void {
    const written = items(this.node.env).find((variable) => variable.name === name);
    if (written) {
      if ((written.value ?? "") !== value) this.skip(["env"], { ...why, reason: `${name} already has another value` });
    } else if (!why.need && items(this.node.envFrom).some(({ prefix }) => name.startsWith(prefix ?? ""))) {
      const reason = `${name} is not set, since that could hide a value from envFrom; name it in env, or give envFrom a prefix`;
      this.skip(["env"], { ...why, reason, warning: true });
    } else {
      this.append(["env"], { name, value }, why);
      const added = this.pod.addedVariables.get(this.name) ?? new Map<string, Why>();
      this.pod.addedVariables.set(this.name, added.set(name, why));
    }
  }

  protected decide(action: Decision["action"], path: Path, why: Why, value?: unknown): void {
    this.pod.decide(action, ["spec", this.list, this.index, ...path], why, value, this.name);
  }
}
