# Checked with actionlint, but never yet run: the project has had no hosted runner.
name: tests

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  # Linters, types, and every test: training, browsers, buckets and Ray too.
  whole:
    runs-on: ubuntu-24.04
    container: python:3.14-bookworm
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - run: git config --global --add safe.directory '*' && .ci/run

  # The base, video and server tests, without torch.
  systems:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-24.04-arm, macos-15, windows-2025]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version-file: .python-version
      - if: runner.os == 'Linux'
        run: sudo apt-get update && sudo apt-get install --yes ffmpeg libimage-exiftool-perl
      - if: runner.os == 'macOS'
        run: brew install ffmpeg exiftool
      - if: runner.os == 'Windows'
        run: choco install --yes --no-progress ffmpeg exiftool
      - run: python -m pip install ".[video,raw,heic,serve,test]"
      - run: unmurk enhance --sample
      - run: python -m pytest --numprocesses auto --dist loadfile "@tests/portable.txt"

  image:
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - run: docker build --tag unmurk .
      - run: docker run --detach --read-only --tmpfs /tmp --publish 127.0.0.1:8765:8765 --env UNMURK_TOKEN=only-for-this-job unmurk
      - run: >-
          curl --fail --retry 20 --retry-all-errors --retry-delay 2 --oauth2-bearer only-for-this-job
          --form file=@src/unmurk/sample.jpg --output clear.jpg http://127.0.0.1:8765/api/enhance
