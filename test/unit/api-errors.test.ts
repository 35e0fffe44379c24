import { expect, test } from "vitest";
import { ApiError, isPassing } from "../../shared/kube/errors.ts";

test.for([
  [500, "etcdserver: leader changed", true],
  [500, "rpc error: code = Unavailable desc = transport is closing", true],
  [
    500,
    "failed to create typed patch object (shop/web; apps/v1, Kind=Deployment): .spec.replica: field not declared",
    false,
  ],
  [500, 'Internal error occurred: failed calling webhook "a.example.com": rpc error: gone', false],
  [429, "too many requests", true],
  [409, "the object has been modified", false],
])("whether %i, %s, is worth another try", ([status, message, expected]) => {
  expect(isPassing(new ApiError(message, status))).toBe(expected);
});
