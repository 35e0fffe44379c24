import { cleanUp } from "../clean-up.ts";
import { startControlPlane } from "../control-plane.ts";

export async function setup(): Promise<void> {
  process.env.TEST_KUBECONFIG ||= (await startControlPlane()).kubeconfig;
}

export const teardown = cleanUp;
