import { isRecord } from "../../json.ts";
import type { Container, Rule, Why } from "../draft.ts";
import { reachedBy } from "../settings.ts";
import { scratchName, usedVolumes } from "../volumes.ts";

/** As whole items: "-Da=1" is not in "-Da=10". */
function hasText(value: string, text: string): boolean {
  const spaced = (words: string): string => ` ${words.replace(/[\s,:;]/g, " ")} `;
  return spaced(value).includes(spaced(text));
}

/** Joins with a space, or with the separator that the text starts with. Of two variables of one name, the last counts. */
function append(container: Container, name: string, appended: string, why: Why): void {
  const hasSeparator = /^[ ,:;]/.test(appended);
  const [separator, text] = hasSeparator ? [appended.charAt(0), appended.slice(1)] : [" ", appended];
  const env = Array.isArray(container.node.env) ? container.node.env : [];
  const index = env.findLastIndex((variable) => isRecord(variable) && variable.name === name);
  const written = env[index];
  const value: unknown = written?.value ?? "";
  if (!written && name === "PATH") {
    const reason = "nothing is appended to PATH: that would hide the image's own; set PATH in env";
    container.skip(["env"], { ...why, reason, warning: true });
  } else if (!written) {
    container.fillEnv(name, text, why);
  } else if (written.valueFrom || typeof value !== "string") {
    const reason = `nothing is appended to ${name}: its value is not literal`;
    container.skip(["env"], { ...why, reason, warning: true });
  } else if (!hasText(value, text)) {
    const reason = `${why.reason} to ${name}`;
    container.put(["env", index, "value"], value ? value + separator + text : text, { ...why, reason });
  }
}

/** Appends to variables such as JAVA_TOOL_OPTIONS, keeping the author's text. Every policy's text is appended. */
export const appendEnv: Rule = (pod, settings) => {
  for (const policy of settings.policies) {
    if (!policy.spec.appendEnv) continue;
    const texts = Object.entries(policy.spec.appendEnv);
    const why = { reason: "the policy appends", policy: policy.metadata.name };
    for (const container of reachedBy(policy, pod, settings)) {
      for (const [name, text] of texts) append(container, name, text, why);
    }
  }
};

/** The same for an init container's `share`, in the containers that got its directory. */
export const appendSharedEnv: Rule = (pod, { merged }, context) => {
  for (const [initName, { value: wanted, policy }] of merged.initContainers) {
    if (!wanted.share?.appendEnv) continue;
    const volume = scratchName(pod, `share-${initName}`, context);
    const why = { reason: `init container ${initName} appends`, policy };
    for (const container of pod.containers) {
      if (container.list !== "containers" || !usedVolumes(container.node).includes(volume)) continue;
      for (const [name, text] of Object.entries(wanted.share.appendEnv)) append(container, name, text, why);
    }
  }
};
