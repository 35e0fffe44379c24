# Node agents keep the security context and the account that their authors wrote, whatever other policies say.
apiVersion: kubectl-app.dev/v1
kind: WorkloadDefaults
metadata:
  name: node-agents
spec:
  namespaceSelector:
    matchExpressions:
      - {key: kubernetes.io/metadata.name, operator: In, values: [monitoring, storage]}
  podSelector:
    matchLabels: {app.kubernetes.io/component: node-agent}
  skip: [security, serviceAccount]
