apiVersion: v2
name: shop
version: 1.0.0
dependencies:
  - {name: server, version: 1.0.0, alias: web}
  - {name: server, version: 1.0.0, alias: admin}
  - {name: postgres, version: 1.0.0, alias: db}
