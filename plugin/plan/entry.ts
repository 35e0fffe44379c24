import type { Ref } from "../../shared/kube/objects.ts";

/** What the app's state remembers of an object. */
export interface Entry extends Ref {
  /** Missing from when we mean to create the object until we know that we did. */
  uid?: string;
  /** Of what we applied and the fields that we then owned. Missing while a write may be under way. */
  fingerprint?: string;
  /** Dropped, but it holds data and stays until `delete --purge`. */
  kept?: true;
  /** No longer in the app. */
  dropped?: true;
}
