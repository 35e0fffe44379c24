const QUANTITY = /^([+-]?(?:\d+\.?\d*|\.\d+))(?:[eE]([+-]?\d+)|([KMGTPE])i|([numkMGTPE]))?$/;

/** "500m" is 0.5 and "1Ki" is 1024. Anything that is not a Kubernetes quantity is NaN. */
export function parseQuantity(quantity: unknown): number {
  const [, digits, exponent, binary, decimal] = QUANTITY.exec(String(quantity)) ?? [];
  if (binary) return Number(digits) * 1024 ** ("KMGTPE".indexOf(binary) + 1);
  return Number(`${digits}e${decimal ? ("num kMGTPE".indexOf(decimal) - 3) * 3 : (exponent ?? 0)}`);
}
