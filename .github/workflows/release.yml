# A tag such as v1.2.3 drafts a release with binaries and wheels. A run by hand only builds them.
name: Release

on:
  push:
    tags: ["v[0-9]+.*"]
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  build:
    strategy:
      fail-fast: false
      matrix:
        include:
          # A static binary runs with any C library, so its wheel gets both tags.
          - { target: x86_64-unknown-linux-musl, os: ubuntu-24.04, tags: manylinux_2_17 musllinux_1_1 }
          - { target: aarch64-unknown-linux-musl, os: ubuntu-24.04-arm, tags: manylinux_2_17 musllinux_1_1 }
          - { target: x86_64-apple-darwin, os: macos-15-intel }
          - { target: aarch64-apple-darwin, os: macos-15 }
          - { target: x86_64-pc-windows-msvc, os: windows-2025, rustflags: -C target-feature=+crt-static }
    runs-on: ${{ matrix.os }}
    timeout-minutes: 45
    env:
      PROFILE: dist
      TARGET: ${{ matrix.target }}
      TAGS: ${{ matrix.tags }}
      RUSTFLAGS: ${{ matrix.rustflags }}
      RUSTUP_TOOLCHAIN: stable
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - if: runner.os == 'Linux'
        run: |
          sudo apt-get update
          sudo apt-get install --yes musl-tools
          echo CC=musl-gcc >>"$GITHUB_ENV"
      # `.ci/run release` rehearses this step and the one that packs, and finds them by their ids.
      - name: Build the binary and its wheel
        id: build
        run: |
          rustup toolchain install --no-self-update --profile minimal --target "$TARGET" "$RUSTUP_TOOLCHAIN"
          pip install maturin==1.16.0
          flags=(--profile "$PROFILE" --target "$TARGET" --out dist)
          for tag in $TAGS; do flags+=(--compatibility "$tag"); done
          maturin build "${flags[@]}"
      - name: Try the wheel
        run: |
          pip install --no-index --find-links dist crdvet
          crdvet bundle validate testdata/bundle
      - name: The tag must be the version
        if: github.ref_type == 'tag'
        run: test "$(crdvet --version)" = "crdvet ${GITHUB_REF_NAME#v}"
      - name: Pack the binary, its man page and completions
        id: pack
        run: .ci/pack "$PROFILE" "$TARGET"
      - uses: actions/upload-artifact@v6
        with:
          name: ${{ matrix.target }}
          path: dist
          if-no-files-found: error

  draft:
    if: github.ref_type == 'tag'
    needs: build
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v7
        with:
          merge-multiple: true
      - env:
          GH_REPO: ${{ github.repository }}
          GH_TOKEN: ${{ github.token }}
        run: |
          sha256sum crdvet-* >SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --draft --verify-tag --generate-notes crdvet-* SHA256SUMS
