# Checked with actionlint. It has not yet been run.
name: Test on Windows and macOS

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: tests-${{ github.ref }}
  cancel-in-progress: true

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { os: windows-latest, python: "3.11" }
          - { os: windows-latest, python: "3.13" }
          - { os: macos-latest, python: "3.13" }
          - { os: macos-15-intel, python: "3.11" }
    runs-on: ${{ matrix.os }}
    timeout-minutes: 45
    defaults:
      run:
        shell: bash
    steps:
      - run: git config --global core.autocrlf false
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}
          cache: pip
      - name: Install as a user would, and run both fits
        run: |
          pip install .
          cellmig scratch fit data/scratch.csv --spacing 24 --control control --out "$RUNNER_TEMP/scratch"
          cellmig spheroid fit data/spheroids.csv --control control --out "$RUNNER_TEMP/spheroids"
      - name: Run the tests, with the pinned tools
        env:
          PYTHONUTF8: "1"
        run: |
          pip install --requirement requirements.txt
          pytest tests
