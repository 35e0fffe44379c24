# Drafts a GitHub release from a tag. docs/releasing.md says what to do before publishing it.
name: release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

env:
  # One exact version, so that every executable holds the Node.js that the bill of materials names.
  NODE_VERSION: 24.16.0

defaults:
  run:
    shell: bash

jobs:
  executable:
    strategy:
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm, macos-15, macos-15-intel, windows-2025]
    runs-on: ${{ matrix.runner }}
    steps:
      - run: git config --global core.autocrlf false
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-node@v6
        with:
          node-version: ${{ env.NODE_VERSION }}
      - run: npm run release
      - name: Check that the executable starts, and is the tag's version
        run: |
          mkdir unpacked
          tar -xzf release/kubectl-app-*.tar.gz -C unpacked
          unpacked/kubectl-app version --client | grep -F " ${GITHUB_REF_NAME#v}+"
          unpacked/kubectl-app webhook install --dry-run > unpacked/manifests.yaml
      - uses: actions/upload-artifact@v6
        with:
          name: ${{ matrix.runner }}
          path: release/kubectl-app-*.tar.gz
          if-no-files-found: error

  draft:
    needs: executable
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-node@v6
        with:
          node-version: ${{ env.NODE_VERSION }}
      - uses: actions/download-artifact@v7
        with:
          path: archives
          merge-multiple: true
      - name: Install crane, which pulls the image's base
        run: |
          GOBIN="$RUNNER_TEMP/bin" go install github.com/google/go-containerregistry/cmd/crane@v0.20.6
          echo "$RUNNER_TEMP/bin" >> "$GITHUB_PATH"
      - run: >-
          npm run release -- --include archives --base "docker.io/library/node:$NODE_VERSION-alpine"
          --repository "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY"
      - run: gh release create "$GITHUB_REF_NAME" release/* --draft --verify-tag --notes-file CHANGELOG.md
        env:
          GH_TOKEN: ${{ github.token }}
