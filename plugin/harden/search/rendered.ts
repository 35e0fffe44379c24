import type { Conclusion } from "./conclusion.ts";
import type { ContainerFacts } from "./container.ts";
import { mayBeHarmless } from "./denials.ts";
import type { Need } from "./need.ts";
import type { Answer, Question } from "./search.ts";
import { CONTROL } from "./trial.ts";
import { isFinal, type Verdicts } from "./verdicts.ts";

/** The containers' `fsGroup` needs. A trial must know of them, since they decide the modes of its volumes. */
function groupsIn(containers: readonly ContainerFacts[]): Need[] {
  return containers.flatMap(({ name, inForce }) =>
    inForce?.fsGroup === undefined ? [] : { container: name, field: "fsGroup" as const, value: inForce.fsGroup },
  );
}

/** Tries a pod as a chart has rendered it, with no search: it passes if it works as well as the control. */
export function tryRendered({ containers, isEnforced }: Question, verdicts: Verdicts): Answer | undefined {
  const control = verdicts.prove(CONTROL);
  const hasControl = control.failure?.type !== "refused";
  if (hasControl && control.state === "failed") return { type: "control-failed", failure: control.failure };
  verdicts.isTolerated = (denial): boolean =>
    !hasControl || (mayBeHarmless(denial) && containers.some(({ name, test }) => name === denial.container && test));
  const verdict = verdicts.prove(verdicts.candidateOf(groupsIn(containers)));
  const { trial, failure, denials } = verdict;
  if (!isFinal(control) || !isFinal(verdict) || !trial) return undefined;
  if (failure) return { type: "none-works", container: failure.container, failure, isEnforced };
  const concluded = ({ name, test }: ContainerFacts): Conclusion => {
    const isCutShort = trial.unread.some(({ container, isPartial }) => container === name && isPartial);
    const complaints = denials.filter(({ container }) => container === name);
    return { name, needs: [], by: (!isCutShort && test) || "none", evidence: [], hindrances: [], complaints };
  };
  return { type: "found", containers: containers.map(concluded), trial, controlRefusal: control.failure };
}
