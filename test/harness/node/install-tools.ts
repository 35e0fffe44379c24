import { findCondaTool, findRelease, findTool } from "../binaries.ts";
import { cleanUp } from "../clean-up.ts";

// The node tier runs on the cluster's network, which has no route out. So what its tests install is fetched first.
await Promise.all([findTool("helm"), findCondaTool("syft"), findRelease("a94f68b")]).finally(cleanUp);
