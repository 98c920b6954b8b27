name: CI

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:

jobs:
  checks:
    runs-on: ubuntu-latest
    container: rust:1-bookworm
    steps:
      - uses: actions/checkout@v4
      - run: bash .ci/run

  platforms:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { os: ubuntu-22.04, name: linux-x86_64, binary: seqwave }
          - { os: macos-latest, name: macos-arm64, binary: seqwave }
          - { os: windows-latest, name: windows-x86_64, binary: seqwave.exe }
    runs-on: ${{ matrix.os }}
    timeout-minutes: 90
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
      - run: rustup update stable --no-self-update
      # The end-to-end tests need the peers and GNU tools, and run in `checks`.
      - run: cargo test --release --locked --lib
      - run: cargo test --release --locked --doc
      - run: cargo run --release --locked -- devices --test
      - run: |
          cargo run --release --locked -- search examples/data/queries.fa examples/data/proteins.fa -o hits.tsv
          diff hits.tsv examples/data/hits.tsv
      - run: tar czf seqwave-${{ matrix.name }}.tar.gz LICENSE-* README.md -C target/release ${{ matrix.binary }}
      - uses: actions/upload-artifact@v4
        with:
          name: seqwave-${{ matrix.name }}
          path: seqwave-*.tar.gz

  release:
    if: startsWith(github.ref, 'refs/tags/v')
    needs: [checks, platforms]
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
      - run: gh release create "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --generate-notes seqwave-*.tar.gz
        env:
          GH_TOKEN: ${{ github.token }}
