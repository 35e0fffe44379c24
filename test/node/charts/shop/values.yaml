# The hook, the test and the CronJob share these.
tasks:
  image: test.local/postgres:2
  # securityContext: {}
  extraVolumes: []
  extraMounts: []
