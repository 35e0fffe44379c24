image: test.local/postgres:2
containerSecurityContext:
  enabled: false
  runAsUser: 1001
extraVolumes: ""
extraVolumeMounts: ""
