{{- $name := printf "%s-%s" .Release.Name .Chart.Name }}
{{- $stored := (lookup "v1" "Secret" .Release.Namespace $name).data | default dict }}
apiVersion: v1
kind: Secret
metadata:
  name: {{ $name }}
data:
  POSTGRES_PASSWORD: {{ $stored.POSTGRES_PASSWORD | default (randAlphaNum 16 | b64enc) }}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: {{ $name }}
spec:
  serviceName: {{ $name }}
  selector:
    matchLabels: {app: {{ $name }}}
  template:
    metadata:
      labels: {app: {{ $name }}}
    spec:
      terminationGracePeriodSeconds: 5
      {{- with .Values.extraVolumes }}
      volumes: {{- tpl . $ | nindent 8 }}
      {{- end }}
      containers:
        - name: postgres
          image: {{ .Values.image }}
          envFrom: [{secretRef: {name: {{ $name }}}}]
          readinessProbe: {tcpSocket: {port: 5432}, periodSeconds: 1}
          {{- if .Values.containerSecurityContext.enabled }}
          securityContext: {{- omit .Values.containerSecurityContext "enabled" | toYaml | nindent 12 }}
          {{- end }}
          volumeMounts:
            - {name: data, mountPath: /var/lib/postgresql/data}
            {{- tpl .Values.extraVolumeMounts . | nindent 12 }}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        resources: {requests: {storage: 1Gi}}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}
spec:
  selector: {app: {{ $name }}}
  ports: [{port: 5432}]
