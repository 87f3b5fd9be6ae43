# Fails a pull request in which a ticked task no longer holds.
# Copy it to .github/workflows/verify.yml, and replace OWNER/specorch with where the action is.
name: Verify

on: pull_request

permissions:
  contents: read

jobs:
  verify:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0 # the evidence is in the commits
          persist-credentials: false
      # Install your project's tools here.
      - uses: OWNER/specorch@v0.1.0
        with:
          command: verify
