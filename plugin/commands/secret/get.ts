import type { Cluster } from "../../../shared/kube/cluster.ts";
import { isKind } from "../../../shared/kube/objects.ts";
import { dataOf } from "../../../shared/kube/secret-data.ts";
import { didYouMean, Failure } from "../../app/errors.ts";
import { addressOf, parseSecretKey, pickKey, pickSecret, type SecretKey } from "../../app/secret-key.ts";
import { observeApp } from "../../health/observation.ts";
import { requireApp } from "../../inventory/apps.ts";
import type { StoredApp } from "../../inventory/state.ts";
import { ownerNamed } from "../cli/app-arguments.ts";
import { defineCommand } from "../cli/command.ts";

async function readValue(cluster: Cluster, stored: StoredApp, wanted: SecretKey): Promise<string> {
  const { secrets } = await observeApp(cluster, stored, (entry) => isKind(entry, "Secret"));
  const data = dataOf(pickSecret(secrets, stored.owner.name, wanted));
  return data.get(pickKey([...data.keys()], wanted)) ?? "";
}

function previousValue({ owner, state: { previousValues = {} } }: StoredApp, wanted: SecretKey): string {
  const address = addressOf(wanted);
  const value = previousValues[address];
  if (value !== undefined) return value;
  const hint = didYouMean(address, Object.keys(previousValues));
  throw new Failure(`${owner.name} holds no value of ${address} from before a rotation${hint}`);
}

export const command = defineCommand({
  usage: "NAME SECRET/KEY",
  summary: "Print one value of one of an app's Secrets",
  examples: [
    ["Read a generated password", "kubectl app secret get shop db-auth/password"],
    ["Read the one that it replaced", "kubectl app secret get shop db-auth/password --previous"],
  ],
  flags: { previous: { type: "boolean", describe: "Print the value from before the last rotation" } },
  completes: "app",
  async run({ positionals: [name, address = ""], previous }, session) {
    const wanted = parseSecretKey(address);
    const owner = await ownerNamed(name, session);
    const cluster = await session.cluster();
    const stored = await requireApp(cluster.client, owner);
    const encoded = previous ? previousValue(stored, wanted) : await readValue(cluster, stored, wanted);
    const value = Buffer.from(encoded, "base64");
    // A file or a pipe gets the exact bytes, with no line end added.
    if (session.stdout.stream.isTTY) session.stdout.line(value.toString());
    else session.stdout.stream.write(value);
    return 0;
  },
});
