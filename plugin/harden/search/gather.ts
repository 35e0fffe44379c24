import { toJson } from "../../../shared/json.ts";
import type { ContainerFacts, Seen } from "./container.ts";
import { type Evidence, factsOf } from "./evidence.ts";
import { hintsOf } from "./hints.ts";
import type { ListeningPort } from "./observation.ts";
import { type Case, caseOf, type Goal } from "./proposals.ts";
import type { Trial } from "./trial.ts";
import type { Verdicts } from "./verdicts.ts";

/** The trials that evidence comes from. */
export interface Sources {
  survey: Trial;
  /** None where the namespace refuses the pod as written. */
  control?: Trial;
  /** Without a control, a locked-down trial shows which paths the container's processes mention and write. */
  standIn?: Trial;
}

function seenOf(
  container: ContainerFacts,
  { survey: surveyed, control, standIn }: Sources,
  verdicts: Verdicts,
): Seen[] {
  const { name, authored, live } = container;
  const survey = surveyed.surveys?.get(name);
  if (!survey) return [];
  const controlled = control?.observations?.get(name) ?? [];
  const observations = [...live.observations, ...controlled, ...(standIn?.observations?.get(name) ?? [])];
  const current = [...live.observations.filter(({ processes }) => processes.length > 0), ...controlled.slice(-1)];
  const isAsWritten = surveyed.candidate.type === "survey" && !surveyed.candidate.isLockedDown;
  const own = authored.uid === undefined ? undefined : { uid: authored.uid, gid: authored.gid ?? survey.user.gid };
  const startsAs = isAsWritten
    ? survey.user
    : (own ?? current[0]?.user ?? (authored.isNonRoot ? survey.user : undefined));
  const denials = live.denials.filter((denial) => !verdicts.isUsual(denial));
  return [{ ...container, live: { ...live, denials }, survey, startsAs, current, observations }];
}

function unreadIn(seen: Seen, { survey, control }: Sources): Evidence[] {
  const { name, live, test, current } = seen;
  const all = [...live.unread, ...survey.unread, ...(control?.unread ?? [])].filter(
    ({ container }) => container === name,
  );
  // A container is observed as it exits by wrapping its command, which is possible only if its spec has one.
  const isUnseen = test === "completion" && control && current.length === 0 && all.length === 0;
  const unseen = isUnseen
    ? [{ container: name, what: "what it wrote, as its spec has no command", isPartial: false }]
    : [];
  return [...all, ...unseen].map((each) => ({ type: "unread", ...each }));
}

/** One list of evidence for each container, and the proposals that cover it. */
export function gather(
  containers: readonly ContainerFacts[],
  sources: Sources,
  goal: Goal & { main: string },
  verdicts: Verdicts,
): Case[] {
  const pod = containers.flatMap((container) => seenOf(container, sources, verdicts));
  const ports = pod.flatMap(({ observations }) => observations.flatMap((each) => each.ports));
  // A pod's containers share its ports. A port counts for the container that declares it, or else for the main one.
  const holderOf = ({ port }: ListeningPort): string =>
    pod.find(({ declaredPorts }) => declaredPorts.includes(port))?.name ?? goal.main;
  return pod.map((seen) => {
    const own = ports.filter((port) => holderOf(port) === seen.name);
    const all = [...factsOf(seen, own), ...hintsOf(seen), ...unreadIn(seen, sources)];
    return caseOf(seen, [...new Map(all.map((each) => [toJson(each), each])).values()], goal);
  });
}
