name: CI

on:
  push:
    branches: [main]
  pull_request:
  schedule:
    - cron: "17 4 * * 1"

permissions:
  contents: read

env:
  NATSTATS_CACHE: ${{ github.workspace }}/build/data

jobs:
  checks:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      # The weekly run starts from an empty folder, so that a dead link shows.
      - if: github.event_name != 'schedule'
        id: restored
        uses: actions/cache/restore@v5
        with:
          path: build/data
          key: data-${{ hashFiles('natstats/papers/sources.tsv') }}-whole
          restore-keys: data-
          enableCrossOsArchive: true
      - run: .ci/run --require-data
      # What was fetched is kept even if the run failed, so the next one gets past a rate limit.
      # A saved cache cannot change, so only that of a passing run gets the key that ends the saving.
      - if: always() && steps.restored.outputs.cache-hit != 'true'
        uses: actions/cache/save@v5
        with:
          path: build/data
          key: >-
            data-${{ hashFiles('natstats/papers/sources.tsv') }}-${{ job.status == 'success' && 'whole'
            || format('{0}-{1}', github.run_id, github.run_attempt) }}
          enableCrossOsArchive: true
      - name: Publish the scorecard
        if: always()
        run: sed 's/^/    /' build/validate.log | tail -n 80 >> "$GITHUB_STEP_SUMMARY"

  # The README's plain steps, on a newer Python. They wait for the job above, whose data they reuse.
  other-systems:
    needs: checks
    strategy:
      fail-fast: false
      matrix:
        os: [macos-latest, windows-latest, ubuntu-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - uses: actions/cache/restore@v5
        with:
          path: build/data
          key: data-${{ hashFiles('natstats/papers/sources.tsv') }}-whole
          restore-keys: data-
          enableCrossOsArchive: true
      - run: python -m pip install --quiet --editable ".[dev]"
      - run: pytest validation/ -q --natstats-html build/report.html
        env:
          PYTEST_ADDOPTS: --require-data
      - run: pytest tests/ -q -n auto --dist loadfile

  reference:
    if: github.event_name == 'schedule'
    runs-on: ubuntu-latest
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: make validate ARGS="--implementation reference --require-data"

  speed:
    if: github.event_name == 'pull_request'
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v6
        with:
          fetch-depth: 0
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: make bench-compare BASE=${{ github.event.pull_request.base.sha }}
