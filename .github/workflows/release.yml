name: Release

on:
  push:
    tags: ["v*"]

jobs:
  package:
    strategy:
      fail-fast: false
      matrix:
        # A Linux binary needs the C library of the system that it was built on, or a later one.
        system: [ubuntu-22.04, ubuntu-22.04-arm, macos-15, macos-15-intel, windows-2022, windows-11-arm]
    runs-on: ${{ matrix.system }}
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - run: rustup toolchain install stable --profile minimal && rustup default stable
      - run: grep -E '^(pipx|uv|wheel)==' .ci/requirements.txt | xargs python -m pip install
      - run: .ci/archive
        env:
          # On Windows the TLS library would otherwise need the assembler NASM.
          AWS_LC_SYS_PREBUILT_NASM: "1"
      - run: python -m unittest discover -s tests/packages
        env:
          SWARM_PACKAGES: target/dist
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.system }}
          path: |
            target/dist/*.tar.gz*
            target/dist/*.zip*
            target/dist/*.whl*

  draft:
    needs: package
    runs-on: ubuntu-22.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
      - run: gh release create "$GITHUB_REF_NAME" --draft --repo "$GITHUB_REPOSITORY" ./*
        env:
          GH_TOKEN: ${{ github.token }}
