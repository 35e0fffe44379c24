import { denialsIn } from "../../../plugin/harden/search/denials.ts";
import { needsOf } from "../../../plugin/harden/search/need.ts";
import { search } from "../../../plugin/harden/search/search.ts";
import { keyOfCandidate } from "../../../plugin/harden/search/trial.ts";

// Drives the search with made-up programs in place of pods.

export const ROOT = { uid: 0, gid: 0 };
export const user = (uid) => ({ uid, gid: uid });
export const wrote = (path, hasContent = false) => ({ path, example: `${path}/file`, hasContent });
export const covers = (paths = [], path) => paths.some((each) => `${path}/`.startsWith(`${each}/`));

/** What a program can ask about the needs that it was given. */
export function given(needs, { startsAs = ROOT, volumes = [] } = {}) {
  const { profile, runAsUser = 65532, writable = [], writableCopy = [], capabilities = [], env = {} } = needs;
  const isFree = profile === "none";
  const uid = isFree ? startsAs.uid : runAsUser;
  const isRootWritable = profile !== undefined;
  // A runtime mounts each VOLUME over the scratch above it.
  const reaching = (mounts, path) =>
    mounts.filter((mount) => volumes.every((volume) => !covers([volume], path) || covers([volume], mount)));
  return {
    ...needs,
    uid,
    env,
    isRootWritable,
    canWrite: (path) =>
      (isRootWritable && (uid === 0 || uid === startsAs.uid)) ||
      covers(reaching([...writable, ...writableCopy], path), path),
    hasCopy: (path) => isFree || covers(writableCopy, path),
    can: (...names) => isFree || names.every((name) => capabilities.includes(name)),
  };
}

function containerOf(name, program) {
  const { image = "example.test/app", authored = {}, live = [], denials = [], unread = [], data = [] } = program;
  const {
    test,
    declaredPorts = [],
    mounts = [],
    groups = [],
    fsGroup = "forbidden",
    inForce,
    unavailable = [],
  } = program;
  return {
    ...{ name, image, test, declaredPorts, mounts, data, groups, fsGroup, inForce, unavailable, variables: [] },
    authored: { isNonRoot: false, isReadOnly: false, capabilities: [], isLoose: false, ...authored },
    defaultUid: authored.uid || (data.length > 0 ? undefined : 65532),
    losesToken: Boolean(program.losesToken),
    live: {
      observations: live,
      denials: denials.flatMap((line) => denialsIn(name, line)),
      unread: unread.map((each) => ({ container: name, what: "all of it", ...each })),
    },
  };
}

function placesOf({ directories = {} }) {
  return Object.entries(directories).flatMap(([path, [uid]]) => (uid ? { path, uid, isFile: false } : []));
}

function surveyOf(program, isLockedDown) {
  const { startsAs = ROOT, home = "/", workingDirectory = "/", accounts = {}, directories = {}, sizes = {} } = program;
  const { volumes = [], named = [], homeEntries = [], sudoers = [], secrets = {} } = program;
  return {
    ...{ workingDirectory, volumes, named, homeEntries, sudoers },
    user: isLockedDown ? user(65532) : startsAs,
    home: isLockedDown ? "/" : home,
    accounts: Object.entries({ root: 0, ...accounts }).map(([name, uid]) => ({
      name,
      ...user(uid),
      home: uid ? "/" : home,
    })),
    directories: new Map(
      Object.entries(directories).map(([path, [uid, isEmpty, mode = 0o755]]) => [
        path,
        { ...user(uid), mode, isEmpty },
      ]),
    ),
    sizes: new Map(Object.entries(sizes)),
    private: new Map(Object.entries(secrets)),
    places: placesOf(program).filter(({ uid }) => uid === startsAs.uid),
  };
}

/** A program has one process, or with `hasMaster` one of root's above it. */
export function observationOf(program) {
  const { startsAs = ROOT, runsAs = startsAs, home = "/", workingDirectory = "/", hasMaster, ports = [] } = program;
  const { written = [], reads = [], switches = [], filled = [], programs = [] } = program;
  const processOf = (who, pid) => ({ ...who, pid, parent: pid - 1, name: `p${pid}`, hasCapabilities: who.uid === 0 });
  return {
    ...{ written, reads, switches, filled, programs, home, volumes: [], named: [], mentioned: [], homes: [] },
    user: startsAs,
    processes: hasMaster ? [processOf(ROOT, 1), processOf(runsAs, 2)] : [processOf(runsAs, 1)],
    workplaces: [workingDirectory],
    places: placesOf(program).filter(({ uid }) => uid === runsAs.uid),
    ports: ports.map((port) => (typeof port === "number" ? { port, protocol: "TCP" } : port)),
  };
}

/**
 * A program's `run` returns nothing if it works, a line to log before it exits, or one of `{ late }`, `{ warns }`,
 * `{ failure }` and `{ shows }`, which is how a look at it differs from one at the control.
 */
function outcomeOf(candidate, programs, { enforces }) {
  const each = (make) => new Map(Object.entries(programs).map(([name, program]) => [name, make(program)]));
  const refused = { failure: { type: "refused", output: "violates PodSecurity" } };
  if (candidate.type === "survey")
    return enforces && !candidate.isLockedDown
      ? refused
      : { surveys: each((it) => surveyOf(it, candidate.isLockedDown)) };
  const isControl = candidate.type === "control";
  if (enforces && isControl) return refused;
  const outcome = { denials: [], activities: each(observationOf) };
  for (const [container, program] of Object.entries(programs)) {
    const needs = isControl ? { profile: "none" } : needsOf(container, candidate.needs);
    const isRestricted = needs.runAsUser !== 0 && !needs.escalation && needs.profile !== "none";
    if (enforces && !(isRestricted && (needs.capabilities ?? []).every((name) => name === "NET_BIND_SERVICE")))
      return refused;
    const hasToken = isControl || candidate.needs.some(({ field }) => field === "token");
    const said = program.run?.({ ...given(needs, program), hasToken, isOnNewVolume: candidate.isOnNewVolume }) || {};
    const output = typeof said === "string" ? said : (said.late ?? said.warns);
    outcome.denials.push(...(said.late ? [] : denialsIn(container, output ?? "")));
    Object.assign(outcome.activities.get(container), said.shows);
    if (said.failure) return { ...outcome, failure: { container, ...said.failure } };
    if (output && !said.warns)
      return { ...outcome, failure: { type: "exited", container, output }, isLate: Boolean(said.late) };
  }
  const ports = (program) => [observationOf({ ports: program.ports })];
  return {
    ...outcome,
    observations: isControl ? each((it) => [observationOf(it)]) : enforces ? each(ports) : undefined,
  };
}

/** In each round, the running trials that `moves` picks get one step further: to working, and then to their end. */
export function simulate(programs, { profile = "hardened", atOnce = 8, moves = () => true, enforces = false } = {}) {
  const names = Object.keys(programs);
  const containers = names.map((name) => containerOf(name, programs[name]));
  const question = { containers, main: names.at(-1), profile, isEnforced: enforces };
  const trials = new Map();
  for (let rounds = 0; rounds < 2000; rounds++) {
    const { wanted, answer } = search(question, trials);
    if (answer) {
      const stated = ({ name, needs }) => [
        name,
        needsOf(
          name,
          needs.map((need) => ({ ...need, container: name })),
        ),
      ];
      const needs = answer.containers && Object.fromEntries(answer.containers.map(stated));
      return { answer, needs, trials, rounds, app: answer.containers?.at(-1) };
    }
    const running = new Map(wanted.slice(0, atOnce).map((candidate) => [keyOfCandidate(candidate), candidate]));
    for (const [key, trial] of trials) trial.isRunning = running.has(key);
    for (const [key, candidate] of running) {
      const trial = trials.get(key) ?? { candidate, state: "started", isRunning: true, denials: [], unread: [] };
      trials.set(key, trial);
      if (!moves()) continue;
      const { failure, isLate, ...seen } = outcomeOf(candidate, programs, { enforces });
      const isHalfway = trial.state === "started" && candidate.type !== "survey" && (!failure || isLate);
      const end = failure ? { state: "failed", failure } : { state: "passed" };
      Object.assign(trial, seen, isHalfway ? { state: "working", hasWorked: true } : { ...end, isRunning: false });
    }
  }
  throw new Error("the search does not end");
}
