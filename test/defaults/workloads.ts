export function deployment(name, spec = {}, metadata = {}) {
  const template = {
    metadata: { labels: { name }, ...metadata },
    spec: { containers: [{ name: "web", image: "web:1" }], ...spec },
  };
  return {
    apiVersion: "apps/v1",
    kind: "Deployment",
    metadata: { name },
    spec: { selector: { matchLabels: { name } }, template },
  };
}
