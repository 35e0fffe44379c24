/** A timeout of zero is for ever. */
export function deadlineIn(timeout: number): number {
  return timeout > 0 ? Date.now() + timeout : Number.POSITIVE_INFINITY;
}
