apiVersion: batch/v1
kind: Job
metadata:
  name: {{ .Release.Name }}-migrate
  annotations:
    helm.sh/hook: post-install,pre-upgrade
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
spec:
  template:
    spec: {{- include "shop.task" (dict "root" . "script" "psql -c 'create table if not exists orders (item text)'") | nindent 6 }}
---
apiVersion: batch/v1
kind: CronJob
metadata:
  name: {{ .Release.Name }}-backup
spec:
  schedule: "0 3 29 2 *"
  jobTemplate:
    spec:
      template:
        spec: {{- include "shop.task" (dict "root" . "script" "pg_dump -f /tmp/dump && grep -q orders /tmp/dump") | nindent 10 }}
---
apiVersion: v1
kind: Pod
metadata:
  name: {{ .Release.Name }}-test
  annotations:
    helm.sh/hook: test
spec: {{- include "shop.task" (dict "root" . "script" (printf "psql -c 'table orders' && busybox wget -qO- http://%s-web/ | grep hello" .Release.Name)) | nindent 2 }}
