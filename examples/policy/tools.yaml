# Hands a program to every pod labelled example.com/tools=true, without rebuilding its image.
apiVersion: kubectl-app.dev/v1
kind: WorkloadDefaults
metadata:
  name: tools
spec:
  podSelector:
    matchLabels: {example.com/tools: "true"}
  initContainers:
    - name: tools
      image: busybox:1.37.0-musl       # statically linked, so it runs in any image
      command: [cp, /bin/busybox, /opt/tools/busybox]
      share:
        path: /opt/tools
        env: {TOOLS: /opt/tools}
