# Runs the tests, and the real Seatbelt, on macOS.
name: macOS

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    runs-on: macos-15
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
      - run: rustup update stable
      - run: cargo test --locked --no-fail-fast
      - name: Try the sandbox
        if: ${{ !cancelled() }}
        run: |
          cargo build --locked
          specorch=$PWD/target/debug/specorch
          echo secret >~/secret
          "$specorch" sandbox -- sh -c ': >written && git status && cargo --version'
          for forbidden in "cat $HOME/secret" ': >.git/written' 'curl --max-time 10 https://github.com'; do
            if "$specorch" sandbox -- sh -c "$forbidden"; then
              echo "The sandbox allows: $forbidden"
              exit 1
            fi
          done
          "$specorch" demo
