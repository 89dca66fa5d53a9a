name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  ci:
    runs-on: ubuntu-latest
    # The tests know the faults of the driver versions that this release has.
    container: rust:1-bookworm
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
      - name: Install the linters, and nightly for AddressSanitizer
        run: |
          git config --global --add safe.directory "$PWD"
          rustup component add clippy rustfmt
          rustup toolchain install nightly --profile minimal
      - run: .ci/run
