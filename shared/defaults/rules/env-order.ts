import type { V1EnvVar } from "@kubernetes/client-node";
import type { Container, Rule, Why } from "../draft.ts";

/** The names in a value's `$(NAME)`. As for the kubelet, `$$` is a dollar. */
function namesUsedBy(variable: V1EnvVar | undefined): string[] {
  if (typeof variable?.value !== "string" || !variable.value.includes("$(")) return [];
  return [...variable.value.matchAll(/\$\$|\$\(([-.\w]+)\)/g)].flatMap(([, name]) => name ?? []);
}

/**
 * Whether the variable at `from` can move up to `to`: each that it refers to is above that, or is ours and can move
 * too.
 */
function canMove(env: V1EnvVar[], from: number, to: number, added: Map<string, Why>): boolean {
  const moving = new Set([from]);
  for (const index of moving) {
    if (index === to || !added.has(env[index]?.name ?? "")) return false;
    for (const name of namesUsedBy(env[index])) {
      const used = env.findIndex((other) => other?.name === name);
      if (used >= to) moving.add(used);
    }
  }
  return true;
}

/** Moves one added variable ahead of the one at `index`, if that uses any. Returns whether it did. */
function moveUsedAhead(container: Container, index: number, added: Map<string, Why>): boolean {
  const env = container.node.env ?? [];
  const user = env[index]?.name;
  for (const name of new Set(namesUsedBy(env[index]))) {
    const why = added.get(name);
    const from = why ? env.findIndex((other) => other?.name === name) : -1;
    if (!why || from <= index) continue;
    if (canMove(env, from, index, added)) {
      const [variable, moved] = [env[from], { ...why, reason: `${name} moves ahead of ${user}, which uses it` }];
      container.remove(["env", from], moved);
      container.put(["env", index], variable, moved);
      return true;
    }
    const reason = `$(${name}) stays as text in ${user}: ${name} uses a variable that is set no earlier than ${user}`;
    container.skip(["env"], { ...why, reason, warning: true });
  }
  return false;
}

/**
 * Moves added variables above those that use them, since `$(NAME)` sees only earlier ones. The author's keep their
 * order.
 */
export const envOrder: Rule = (pod) => {
  for (const container of pod.containers) {
    const added = pod.addedVariables.get(container.name);
    if (!added || !Array.isArray(container.node.env)) continue;
    for (let index = 0; index < container.node.env.length; ) if (!moveUsedAhead(container, index, added)) index++;
  }
};
