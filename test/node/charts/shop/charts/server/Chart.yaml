apiVersion: v2
name: server
version: 1.0.0
