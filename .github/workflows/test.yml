name: Test

on:
  push:
    branches: ["**"]
  pull_request:
  # A release runs the same jobs, and publishes their archives.
  workflow_call:

permissions:
  contents: read

env:
  DENO_VERSION: 2.9.6

jobs:
  # Each binary is compiled on its own kind of machine, since only a Mac signs one for an Intel Mac.
  binary:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { runner: ubuntu-24.04, target: x86_64-unknown-linux-gnu }
          - { runner: ubuntu-24.04-arm, target: aarch64-unknown-linux-gnu }
          - { runner: macos-15-intel, target: x86_64-apple-darwin }
          - { runner: macos-15, target: aarch64-apple-darwin }
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - uses: denoland/setup-deno@v2
        with:
          deno-version: ${{ env.DENO_VERSION }}
      - run: deno task compile ${{ matrix.target }}
      - name: Install the binary as a user would
        run: sh install.sh --from "file://$PWD/dist/release" --dest "$RUNNER_TEMP/bin"
      - name: Run the demo
        run: |
          "$RUNNER_TEMP/bin/c2c" demo
      - name: Run the tests that need no real client
        run: deno task test test/cli test/attach test/mcp test/install test/permissions test/links test/machines
        env:
          C2C_BIN: ${{ runner.temp }}/bin/c2c
      - name: Pack the bundle, on which the install script falls back
        run: deno task package
      - uses: actions/upload-artifact@v4
        with:
          name: release-${{ matrix.target }}
          path: dist/release/*.tar.gz
          if-no-files-found: error

  # Every test, real clients included, in the Debian that .ci/run expects.
  everything:
    needs: binary
    strategy:
      fail-fast: false
      matrix:
        include:
          - { runner: ubuntu-24.04, target: x86_64-unknown-linux-gnu }
          - { runner: ubuntu-24.04-arm, target: aarch64-unknown-linux-gnu }
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 60
    container:
      image: node:22-trixie
      # The tests make network namespaces, and so do the clients' sandboxes.
      options: --privileged --init
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with:
          name: release-${{ matrix.target }}
          path: /tmp/release
      - name: Install the binary as a user would
        run: |
          (cd /tmp/release && sha256sum -- *.tar.gz >SHA256SUMS)
          sh install.sh --from file:///tmp/release --dest /opt/c2c
      - name: Test it
        run: |
          git config --global --add safe.directory "$PWD"
          # Some tests need the bundle too.
          npx -y "deno@$DENO_VERSION" task build
          .ci/run
          npx -y "deno@$DENO_VERSION" task long
        env:
          C2C_BIN: /opt/c2c/c2c
          CHAOS_MESSAGES: "10000"
