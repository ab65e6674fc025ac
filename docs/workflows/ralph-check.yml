# Holds a pull request to the rules and passing tests of the branch that it targets.
name: ralph check

on:
  pull_request:
    types: [opened, synchronize, reopened, labeled, unlabeled]

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
        with:
          # The merge base must be in the clone.
          fetch-depth: 0
          submodules: recursive
          persist-credentials: false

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
        run: cargo install --locked --git "$SOURCE" cargo-ralph

      - name: Judge the pull request
        env:
          LABELS: ${{ github.event.action != 'synchronize' && join(github.event.pull_request.labels.*.name, ',') || '' }}
        # A maintainer's label `ralph-allow-dependency` becomes `--allow dependency`. After a push, add it anew.
        run: |
          flags=()
          IFS=, read -ra labels <<<"$LABELS"
          for label in "${labels[@]}"; do
            if [[ $label == ralph-allow-* ]]; then flags+=("--allow=${label#ralph-allow-}"); fi
          done
          # Through cargo, an alias in the pull request could replace the command.
          cargo-ralph check --base "origin/$GITHUB_BASE_REF" "${flags[@]}"
