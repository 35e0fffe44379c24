import { createKey } from "../../shared/pki/key.ts";

/** Private keys that nothing has been issued with. */
export interface Keys {
  authority: string;
  leaf: string;
}

/** Made ahead, because one takes seconds on a busy node, and a renewal should take milliseconds. */
interface SpareKeys {
  /** `undefined` while one is still being made. */
  peek(): Keys | undefined;
  spend(uses: (keyof Keys)[]): void;
}

export function createSpareKeys(onReady: () => void): SpareKeys {
  const ready: Partial<Keys> = {};

  function spend(uses: (keyof Keys)[]): void {
    for (const use of uses) {
      ready[use] = undefined;
      void createKey().then((key) => {
        ready[use] = key;
        onReady();
      });
    }
  }

  spend(["authority", "leaf"]);
  return {
    spend,
    peek: () => (ready.authority && ready.leaf ? { authority: ready.authority, leaf: ready.leaf } : undefined),
  };
}
