// `npm run control-plane`: keeps one up until Ctrl-C, to spare test runs its start.
import { startControlPlane } from "./control-plane.ts";

console.log(`export TEST_KUBECONFIG=${(await startControlPlane()).kubeconfig}`);
