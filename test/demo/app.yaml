apiVersion: kubectl-app.dev/v1
kind: Workload
metadata:
  name: hello
spec:
  image: nginxinc/nginx-unprivileged:1.30
  ports: {http: 8080}
  expose: {host: hello.example.com}
