# Runs every task, split over three machines, and pushes what each run leaves.
name: ralph nightly

on:
  schedule:
    - cron: "17 2 * * *"
  workflow_dispatch:

permissions:
  contents: write

# Two nights at once would resume the same runs.
concurrency: ralph-nightly

jobs:
  tasks:
    runs-on: ubuntu-latest
    timeout-minutes: 300
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3]
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
          submodules: recursive
          # The agent must not find a token that can push.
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

      - name: Fetch earlier runs
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          git -c credential.helper='!gh auth git-credential' fetch origin \
            'refs/heads/ralph/*:refs/heads/ralph/*' 'refs/ralph/*:refs/ralph/*'
          git for-each-ref --format='%(refname) %(objectname)' refs/heads/ralph refs/ralph >"$RUNNER_TEMP/fetched"

      - name: Run this shard's tasks
        # Shorter than the job's, so that there is time left to push.
        timeout-minutes: 280
        env:
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
          SHARD: ${{ matrix.shard }}/${{ strategy.job-total }}
        run: |
          # With `exec` a cancel reaches the runs, which then save their work. So does the end of their time.
          exec timeout --foreground --kill-after=5m 270m cargo-ralph task --all --shard "$SHARD" --jobs 2 --config 'max-time="4h"'

      - name: Push branches and journals
        if: ${{ always() }}
        env:
          GH_TOKEN: ${{ github.token }}
        # Only what moved here: the other shards have moved theirs in the meantime.
        run: |
          git for-each-ref --format='%(refname) %(objectname)' refs/heads/ralph refs/ralph |
            awk 'FILENAME != "-" { fetched[$0]; next } !($0 in fetched) { print $1 }' "$RUNNER_TEMP/fetched" - |
            xargs -r git -c credential.helper='!gh auth git-credential' push origin
