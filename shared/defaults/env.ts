import type { Container, Why } from "./draft.ts";
import { items } from "./pod.ts";

export function fillEnv(container: Container, name: string, value: string, why: Why): void {
  const written = items(container.node.env).find((variable) => variable.name === name);
  if (!written) container.append(["env"], { name, value }, why);
  else if ((written.value ?? "") !== value)
    container.skip(["env"], { ...why, reason: `${name} already has another value` });
}
