// One file, so that the suites share a control plane. The last one restarts it.
import "./kubeconfigs.suite.ts";
import "./plugins.suite.ts";
import "./oidc.suite.ts";
import "./proxies.suite.ts";
import "./failures.suite.ts";
