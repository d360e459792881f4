name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: write

jobs:
  archive:
    # The binary needs the C library of the system that it was built on, or a later one.
    runs-on: ubuntu-22.04
    steps:
      - uses: actions/checkout@v4
      - run: rustup toolchain install stable --profile minimal && rustup default stable
      - run: .ci/archive
      - run: gh release create "$GITHUB_REF_NAME" --draft target/dist/*.tar.gz*
        env:
          GH_TOKEN: ${{ github.token }}
