# The tests on each platform that voxport is written for, and the packages of those that have them.
name: platforms

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: platforms-${{ github.ref }}
  cancel-in-progress: true

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        runner: [macos-26, ubuntu-24.04-arm, ubuntu-24.04]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      # ./dev needs a Python with pip to install its environment.
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - if: runner.os == 'macOS'
        run: brew install espeak-ng
      - if: runner.os == 'Linux'
        run: sudo apt-get update && sudo apt-get install -y --no-install-recommends espeak-ng
      - run: ./dev test
      - if: runner.os == 'Linux'
        run: ./dev package
      - if: runner.os == 'Linux'
        uses: actions/upload-artifact@v4
        with:
          name: packages-${{ runner.arch }}
          path: dist/
          if-no-files-found: error
