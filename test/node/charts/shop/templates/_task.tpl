{{- define "shop.task" -}}
{{- $tasks := .root.Values.tasks -}}
restartPolicy: Never
{{- with $tasks.extraVolumes }}
volumes: {{- toYaml . | nindent 2 }}
{{- end }}
containers:
  - name: task
    image: {{ $tasks.image }}
    command: [sh, -c, {{ .script | quote }}]
    env:
      - {name: PGHOST, value: {{ .root.Release.Name }}-db}
      - {name: PGUSER, value: postgres}
    {{- with $tasks.securityContext }}
    securityContext: {{- toYaml . | nindent 6 }}
    {{- end }}
    {{- with $tasks.extraMounts }}
    volumeMounts: {{- toYaml . | nindent 6 }}
    {{- end }}
{{- end }}
