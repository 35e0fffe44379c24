# Save as .github/workflows/audit.yaml. Findings show on the lines of a pull request, and a risk fails the job.
name: audit
on: pull_request
permissions:
  contents: read
  security-events: write
jobs:
  audit:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-node@v6
        with: {node-version: 24}
      # Set this repository variable to where you install kubectl-app from.
      - run: npm install --global "$PACKAGE"
        env:
          PACKAGE: ${{ vars.KUBECTL_APP_PACKAGE }}
      - run: kubectl app audit -R -f deploy --profile restricted --check -o sarif > audit.sarif
      - uses: github/codeql-action/upload-sarif@v4
        if: ${{ !cancelled() }}
        with: {sarif_file: audit.sarif}
