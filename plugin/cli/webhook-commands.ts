import { type Command, command, type Flag } from "./command.ts";
import { DRY_RUN, JSON_OUTPUT } from "./flags.ts";

const NAMESPACE_FLAGS = {
  selector: { type: "string", short: "l", describe: "Choose the namespaces by label" },
  ...DRY_RUN,
} satisfies Record<string, Flag>;

export const WEBHOOK_COMMANDS: readonly Command[] = [
  command({
    name: "webhook status",
    summary: "Check each link from the API server to the patch",
    examples: [["Find what is broken, and how to mend it", "kubectl app webhook status"]],
    flags: { ...JSON_OUTPUT },
    load: () => import("../commands/webhook-status.ts"),
  }),
  command({
    name: "webhook rotate",
    summary: "Replace the CA now, and stop trusting the old one",
    examples: [["After a key may have leaked", "kubectl app webhook rotate"]],
    flags: {
      grace: { type: "duration", default: "30s", describe: "How long the old CA stays trusted" },
      wait: { type: "boolean", default: true, describe: "Return once the new CA is in use, before the old is dropped" },
      timeout: { type: "duration", default: "30s", describe: "How long to wait for a replica to act" },
    },
    load: () => import("../commands/webhook-rotate.ts"),
  }),
  command({
    name: "webhook enable",
    usage: "[NAMESPACE...]",
    summary: "Give the new pods of namespaces the defaults",
    examples: [
      ["Serve two namespaces", "kubectl app webhook enable shop billing"],
      ["See what it would mean for production", "kubectl app webhook enable -l tier=production --dry-run"],
    ],
    flags: NAMESPACE_FLAGS,
    completes: "namespace",
    load: () => import("../commands/webhook-enable.ts"),
  }),
  command({
    name: "webhook disable",
    usage: "[NAMESPACE...]",
    summary: "Stop serving namespaces",
    examples: [["Leave a namespace's new pods alone", "kubectl app webhook disable shop"]],
    flags: NAMESPACE_FLAGS,
    completes: "namespace",
    load: () => import("../commands/webhook-disable.ts"),
  }),
  command({
    name: "webhook pause",
    summary: "Let every pod through unchanged; works with the webhook dead",
    examples: [["In an emergency", "kubectl app webhook pause"]],
    flags: {},
    load: () => import("../commands/webhook-pause.ts"),
  }),
  command({
    name: "webhook resume",
    summary: "End a pause",
    examples: [["Once webhook status finds nothing else wrong", "kubectl app webhook resume"]],
    flags: {},
    load: () => import("../commands/webhook-resume.ts"),
  }),
];
