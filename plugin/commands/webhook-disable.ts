import type { Session } from "../session.ts";
import { chooseNamespaces, type NamespaceArgs, RESTART_NOTE, setServed } from "../system/namespaces.ts";

export async function run(args: NamespaceArgs, session: Session): Promise<number> {
  const { client } = await session.cluster();
  for (const name of await chooseNamespaces(client, args)) {
    await setServed(client, name, false, args.dryRun);
    session.stdout.line(`namespace/${name} disabled${args.dryRun ? " (dry run)" : ""}`);
  }
  session.stdout.line(RESTART_NOTE);
  return 0;
}
