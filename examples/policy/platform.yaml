# One policy for a production tier. See what it would do first:
#   kubectl app audit -A --policy platform.yaml
apiVersion: kubectl-app.dev/v1
kind: WorkloadDefaults
metadata:
  name: platform
spec:
  priority: 10
  namespaceSelector:
    matchLabels: {tier: production}
  security:
    profile: restricted
  annotations:
    example.com/cost-center: "42"
  serviceAccount:
    name: workload                     # make this account, and the Secret below, in each namespace
    imagePullSecrets: [registry]
    tokens:
      - audience: vault
        path: /var/run/secrets/vault/token
        env: VAULT_TOKEN_FILE
