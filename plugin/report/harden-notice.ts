import type { TrialPlan } from "../harden/plan.ts";
import { lastingContainers, nameOf } from "../harden/subject.ts";
import { table } from "./table.ts";

function notesOn({ subject, alike, labels, secrets, account, scratch, isSerial }: TrialPlan): string[] {
  const hooks = lastingContainers(subject).filter(
    ({ lifecycle }) => lifecycle?.preStop?.exec ?? lifecycle?.preStop?.httpGet,
  );
  const notes = [
    alike.length > 0 && `also stands for ${alike.map(nameOf).join(", ")}`,
    account && `account ${account}`,
    secrets.length > 0 && `Secret ${secrets.join(", ")}`,
    isSerial && "one trial at a time, unless --parallel",
    hooks.length > 0 && `runs the stop hook of ${hooks.map(({ name }) => name).join(", ")}`,
    scratch.length > 0 && `scratch in place of volume ${scratch.join(", ")}, whose owners it reads`,
    labels.dropped.length > 0 && `without label ${labels.dropped.join(", ")}`,
    labels.policiesLeft.length > 0 && `and so outside NetworkPolicy ${labels.policiesLeft.join(", ")}`,
  ];
  return notes.filter((note): note is string => Boolean(note));
}

/** What the trials will do, for the user to agree to. */
export function trialNotice(plans: readonly TrialPlan[], namespace: string): string {
  const rows = table(plans.map((plan) => [nameOf(plan.subject), notesOn(plan).join("; ")]));
  return `Trial pods will run the real programs, with their real credentials, in namespace ${namespace}:\n${rows.replace(/^/gm, "  ")}`;
}
