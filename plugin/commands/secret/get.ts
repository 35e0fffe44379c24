import { isKind } from "../../../shared/kube/objects.ts";
import { dataOf } from "../../../shared/kube/secret-data.ts";
import { parseSecretKey, pickKey, pickSecret } from "../../app/secret-key.ts";
import { observeApp } from "../../health/observation.ts";
import { requireApp } from "../../inventory/apps.ts";
import { ownerNamed } from "../cli/app-arguments.ts";
import { defineCommand } from "../cli/command.ts";

export const command = defineCommand({
  usage: "NAME SECRET/KEY",
  summary: "Print one value of one of an app's Secrets",
  examples: [["Read a generated password", "kubectl app secret get shop db-auth/password"]],
  flags: {},
  completes: "app",
  async run({ positionals: [name, address = ""] }, session) {
    const wanted = parseSecretKey(address);
    const owner = await ownerNamed(name, session);
    const cluster = await session.cluster();
    const stored = await requireApp(cluster.client, owner);
    const { secrets } = await observeApp(cluster, stored, (entry) => isKind(entry, "Secret"));
    const data = dataOf(pickSecret(secrets, owner.name, wanted));
    const value = Buffer.from(data.get(pickKey([...data.keys()], wanted)) ?? "", "base64");
    // A file or a pipe gets the exact bytes, with no line end added.
    if (session.stdout.stream.isTTY) session.stdout.line(value.toString());
    else session.stdout.stream.write(value);
    return 0;
  },
});
