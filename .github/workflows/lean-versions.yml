name: Lean versions

on:
  push:
    branches: [main]
  pull_request:
  schedule:
    - cron: "17 3 * * 1" # To meet each new release of Lean.
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  tests:
    name: Lean ${{ matrix.lean }} on ${{ matrix.os }}
    runs-on: ${{ matrix.os }}
    timeout-minutes: 120
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest]
        lean: [v4.24.0, v4.28.0, v4.30.0, stable]
        include:
          - { os: macos-latest, lean: v4.28.0 }
    steps:
      - uses: actions/checkout@v7.0.1
      - uses: ./.github/actions/install
        with:
          lean: ${{ matrix.lean }}
      - name: Run doctor, and so the toolchain's self-test
        run: |
          cp -R loops/example "$RUNNER_TEMP/example"
          echo "leanprover/lean4:v$(lean --short-version)" > "$RUNNER_TEMP/example/lean-toolchain"
          cd "$RUNNER_TEMP/example"
          git init --quiet --initial-branch=main
          git add --all
          git commit --quiet --message "Start"
          leanloop doctor
      - run: scripts/test tests/unit tests/lean

  mathlib:
    name: A project on Mathlib
    runs-on: ubuntu-latest
    timeout-minutes: 90
    env:
      RELEASE: v4.28.0
    steps:
      - uses: actions/checkout@v7.0.1
      - uses: ./.github/actions/install
        with:
          lean: ${{ env.RELEASE }}
      - name: Make the project
        run: |
          cp -R tests/mathlib_project "$RUNNER_TEMP/origin"
          cd "$RUNNER_TEMP/origin"
          echo "leanprover/lean4:$RELEASE" > lean-toolchain
          echo "rev = \"$RELEASE\"" >> lakefile.toml
          MATHLIB_NO_CACHE_ON_UPDATE=1 lake update
          git init --quiet --initial-branch=main
          git add --all
          git commit --quiet --message "Start"
      - name: Compress a fresh clone, for which leanloop gets Mathlib's cache itself
        run: |
          git clone --quiet "$RUNNER_TEMP/origin" "$RUNNER_TEMP/project"
          rm -rf "$RUNNER_TEMP/origin/.lake"
          leanloop compress "$RUNNER_TEMP/project" --time-limit 30m
      - name: Check that the project is shorter, and builds as it would for a user
        run: |
          cd "$RUNNER_TEMP/project"
          git diff main wip/main
          before=$(git show main:Lib.lean | wc -l)
          after=$(git show wip/main:Lib.lean | wc -l)
          test "$after" -lt "$before"
          git switch --detach wip/main
          lake exe cache get
          lake build --wfail
