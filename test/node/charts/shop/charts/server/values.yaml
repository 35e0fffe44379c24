image: test.local/nginx:2
podSecurityContext: {}
securityContext: {}
volumes: []
volumeMounts: []
