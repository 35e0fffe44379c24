import type { Session } from "../session.ts";
import { setPaused } from "../system/pause.ts";

export async function run(_args: object, session: Session): Promise<number> {
  await setPaused((await session.cluster()).client, true);
  session.stdout.line('paused: new pods get no defaults until "kubectl app webhook resume"');
  return 0;
}
