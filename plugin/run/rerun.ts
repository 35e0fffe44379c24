import type { Client } from "../../shared/kube/client.ts";
import { ignoring } from "../../shared/kube/errors.ts";
import { JOBS, pathOf } from "../../shared/kube/resources.ts";
import { failedLastRun, RERUN } from "../health/cron-jobs.ts";
import { readSnapshot } from "../health/read-snapshot.ts";
import type { Watched } from "../health/watch.ts";

/** A run by hand leaves no Job behind, so its success is recorded on the CronJob's last failed run. */
export async function recordRerun(client: Client, cronJob: Watched): Promise<void> {
  const failed = failedLastRun(cronJob.object, await readSnapshot(client, [cronJob]));
  if (!failed) return;
  const { namespace, name } = failed.metadata;
  const metadata = { annotations: { [RERUN]: "succeeded" } };
  await client.patch(pathOf(JOBS, namespace, name), { metadata }).catch(ignoring(404));
}
