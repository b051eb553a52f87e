name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

env:
  DENO_VERSION: 2.9.6

jobs:
  compile:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - uses: denoland/setup-deno@v2
        with:
          deno-version: ${{ env.DENO_VERSION }}
      - name: The tag is the version
        run: test "$GITHUB_REF_NAME" = "v$(jq -r .version deno.json)"
      - run: deno task compile
      - uses: actions/upload-artifact@v4
        with:
          name: release
          path: dist/release
          if-no-files-found: error

  # Every test, real clients included, in the Debian that .ci/run expects.
  test-linux:
    needs: compile
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm]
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
          name: release
          path: /tmp/release
      - name: Install the binary as a user would
        run: sh install.sh --from file:///tmp/release --dest /opt/c2c
      - name: Test it
        run: |
          git config --global --add safe.directory "$PWD"
          # Some tests need the bundle too.
          npx -y "deno@$DENO_VERSION" task build
          .ci/run
        env:
          C2C_BIN: /opt/c2c/c2c
          CHAOS_MESSAGES: "10000"

  # The tests that need neither /proc nor a real client.
  test-macos:
    needs: compile
    strategy:
      fail-fast: false
      matrix:
        runner: [macos-15-intel, macos-15]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - uses: denoland/setup-deno@v2
        with:
          deno-version: ${{ env.DENO_VERSION }}
      - uses: actions/download-artifact@v4
        with:
          name: release
          path: ${{ runner.temp }}/release
      - name: Install the binary as a user would
        run: sh install.sh --from "file://$RUNNER_TEMP/release" --dest "$RUNNER_TEMP/bin"
      - name: Test it
        run: deno task build && deno task test test/cli test/attach test/mcp test/install test/permissions
        env:
          C2C_BIN: ${{ runner.temp }}/bin/c2c

  publish:
    needs: [test-linux, test-macos]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with:
          name: release
          path: release
      - name: Publish the tested archives, and an install script that knows their address
        run: |
          url=$GITHUB_SERVER_URL/$GITHUB_REPOSITORY/releases/download/$GITHUB_REF_NAME
          sed "s|^default_url=.*|default_url=$url|" install.sh >release/install.sh
          gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes release/*
        env:
          GH_TOKEN: ${{ github.token }}
