# A tag such as v0.2.0 publishes an archive for each system. Their names, and the folder in each,
# are those that cargo-binstall looks for with no settings.
name: release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  verify:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false

      # cargo-binstall finds the archives by these two keys.
      - name: Compare Cargo.toml with the tag and the repository
        run: |
          for line in "version = \"${GITHUB_REF_NAME#v}\"" "repository = \"$GITHUB_SERVER_URL/$GITHUB_REPOSITORY\""; do
            if ! grep -qxF "$line" Cargo.toml; then
              echo "::error file=Cargo.toml::[package] needs the line: $line"
              exit 1
            fi
          done

  build:
    needs: verify
    runs-on: ${{ matrix.system }}
    timeout-minutes: 60
    strategy:
      matrix:
        include:
          # A build runs only on systems whose glibc is as new as its own, so these are not `latest`.
          - { target: x86_64-unknown-linux-gnu, system: ubuntu-24.04 }
          - { target: aarch64-unknown-linux-gnu, system: ubuntu-24.04-arm }
          - { target: aarch64-apple-darwin, system: macos-latest }
          - { target: x86_64-apple-darwin, system: macos-15-intel }
          - { target: x86_64-pc-windows-msvc, system: windows-latest }
    env:
      FOLDER: cargo-ralph-${{ matrix.target }}-${{ github.ref_name }}
      # The program must not need a library of the machine that built it.
      LIBZ_SYS_STATIC: "1"
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false

      - name: Install Rust
        run: |
          rustup toolchain install 1.95 --profile default
          rustup default 1.95

      - name: Build, and try the demo
        run: |
          cargo install --locked --path . --features git2/vendored-libgit2 --root built
          mv built/bin "$FOLDER"
          cp README.md LICENSE-* "$FOLDER"
          "$FOLDER/cargo-ralph" demo

      - name: Pack
        run: |
          mkdir archives
          if [[ $RUNNER_OS == Windows ]]; then
            7z a "archives/$FOLDER.zip" "$FOLDER"
          else
            tar -czf "archives/$FOLDER.tgz" "$FOLDER"
          fi

      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.target }}
          path: archives/*

  publish:
    needs: build
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true

      - name: Publish
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: |
          sha256sum cargo-ralph-* >SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes cargo-ralph-* SHA256SUMS
