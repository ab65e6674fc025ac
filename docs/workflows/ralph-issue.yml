# Turns an issue into a draft pull request once it gets the label `ralph`, which only a maintainer can add.
name: ralph issue

on:
  issues:
    types: [labeled]

permissions:
  contents: read

concurrency: ralph-issue-${{ github.event.issue.number }}

env:
  ISSUE: ${{ github.event.issue.number }}

jobs:
  # The agent runs in this job, whose token can only read.
  work:
    if: github.event.label.name == 'ralph'
    runs-on: ubuntu-latest
    timeout-minutes: 150
    permissions:
      contents: read
      issues: read
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
          submodules: recursive
          persist-credentials: false

      - name: Install bubblewrap, which keeps the runner's Docker out of reach
        run: |
          sudo apt-get update
          sudo apt-get install -y bubblewrap
          sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0

      - name: Install cargo-ralph and the agent
        # In the checkout, its rust-toolchain.toml would choose the compiler.
        working-directory: ${{ runner.temp }}
        env:
          SOURCE: ${{ vars.CARGO_RALPH_GIT }}
        run: |
          cargo install --locked --git "$SOURCE" cargo-ralph
          npm install --global @anthropic-ai/claude-code

      - name: Work on the issue
        timeout-minutes: 130
        env:
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
          # It fetches the issue. The sandbox keeps it from the agent.
          GH_TOKEN: ${{ github.token }}
        run: |
          exec cargo-ralph task --issue "$ISSUE" --config 'max-time="2h"'

      - name: Pack the run
        if: ${{ always() }}
        run: |
          git bundle create "$RUNNER_TEMP/run.bundle" --branches='ralph/*' --glob='refs/ralph/*'

      - uses: actions/upload-artifact@v4
        if: ${{ always() }}
        with:
          name: run
          path: ${{ runner.temp }}/run.bundle

  # This one can push, and calls no agent.
  offer:
    needs: work
    runs-on: ubuntu-latest
    timeout-minutes: 60
    permissions:
      contents: write
      pull-requests: write
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
          submodules: recursive
          persist-credentials: false

      - uses: actions/download-artifact@v4
        with:
          name: run
          path: ${{ runner.temp }}

      - name: Install bubblewrap, which keeps the runner's Docker out of reach
        run: |
          sudo apt-get update
          sudo apt-get install -y bubblewrap
          sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0

      - name: Install cargo-ralph
        # In the checkout, its rust-toolchain.toml would choose the compiler.
        working-directory: ${{ runner.temp }}
        env:
          SOURCE: ${{ vars.CARGO_RALPH_GIT }}
        run: |
          cargo install --locked --git "$SOURCE" cargo-ralph

      - name: Open the pull request
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          git config credential.helper '!gh auth git-credential'
          git fetch "$RUNNER_TEMP/run.bundle" 'refs/heads/ralph/*:refs/heads/ralph/*' 'refs/ralph/*:refs/ralph/*'
          cargo-ralph pr "issue-$ISSUE"
