name: CI

on:
  push:
    branches: [main]
  pull_request:
  schedule:
    - cron: "17 4 * * 1"

permissions:
  contents: read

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
        uses: actions/cache@v5
        with:
          path: ~/.cache/natstats
          key: data-${{ hashFiles('natstats/papers/sources.tsv') }}
      - run: .ci/run --require-data
      - name: Publish the scorecard
        if: always()
        run: cat build/scorecard.md >> "$GITHUB_STEP_SUMMARY"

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
