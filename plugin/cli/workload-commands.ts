import type { InitArgs } from "../commands/init.ts";
import type { RenderArgs } from "../commands/render.ts";
import { APP_FLAGS } from "./app-flags.ts";
import { type Command, command } from "./command.ts";
import { DEFAULTS_FLAGS } from "./defaults-flags.ts";

export const WORKLOAD_COMMANDS: Command[] = [
  command<InitArgs>({
    name: "init",
    usage: "NAME",
    summary: "Write a starting app.yaml",
    examples: [["Start an app that serves on port 80", "kubectl app init web --image nginx:1.29 --port 80"]],
    flags: {
      image: { type: "string", required: true, describe: "The image to run" },
      port: { type: "integer", describe: "The port that it listens on" },
    },
    load: () => import("../commands/init.ts"),
  }),
  command<RenderArgs>({
    name: "render",
    usage: "[NAME]",
    summary: "Print an app's objects with their defaults, without a cluster",
    examples: [
      ["See what a Workload gives", "kubectl app render -f app.yaml"],
      [
        "Render for production, under its policy",
        "kubectl app render shop -f app.yaml -f prod.yaml --policy policy.yaml",
      ],
      ["Give plain manifests the defaults", "kubectl app render -f manifests/ --profile restricted"],
    ],
    flags: {
      ...APP_FLAGS,
      ...DEFAULTS_FLAGS,
      output: {
        type: "string",
        short: "o",
        choices: ["yaml", "json"],
        default: "yaml",
        describe: "YAML documents, or one JSON List",
      },
      defaults: { type: "boolean", default: true, describe: "Leave the defaults to the webhook" },
      includeSecrets: {
        type: "boolean",
        describe: "Also print the Secrets that Workloads take from files and the environment",
      },
    },
    load: () => import("../commands/render.ts"),
  }),
];
