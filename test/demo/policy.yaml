apiVersion: kubectl-app.dev/v1
kind: WorkloadDefaults
metadata:
  name: platform
spec:
  security: {profile: restricted}
  annotations: {example.com/cost-center: "42"}
