# A tag such as v0.2.0 drafts a release with the universal packages, for the Slurm of Debian's suites
# and of Ubuntu 24.04, and with the source archive. Started by hand, it only builds them.
name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  source:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - name: Check that the tag is the version in Cargo.toml
        if: github.ref_type == 'tag'
        run: grep -Fx "version = \"${GITHUB_REF_NAME#v}\"" Cargo.toml
      - run: packaging/build source
      - uses: actions/upload-artifact@v4
        with:
          name: source
          path: target/packages/*.tar.gz
          if-no-files-found: error

  universal:
    strategy:
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm]
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v4
      - run: sudo apt-get update && sudo apt-get install --yes --no-install-recommends libslurm-dev
      - name: Build
        run: |
          docker run --volume /usr:/opt/ubuntu:ro --volume "$PWD:/src" --workdir /src debian:13 bash -c '
            source scripts/setup
            set_up build
            apt_install dpkg-dev git python3-venv rpm
            git config --global --add safe.directory /src
            python3 -m venv /opt/zig
            export PATH=/opt/zig/bin:$PATH
            pip install cargo-zigbuild ziglang
            SLURM_PREFIXES=/opt/ubuntu packaging/build universal'
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.runner }}
          path: target/packages/*
          if-no-files-found: error

  draft:
    if: github.ref_type == 'tag'
    needs: [source, universal]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
      - name: Draft the release
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: |
          sha256sum slurm-exporter* >SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --draft --verify-tag --generate-notes slurm-exporter* SHA256SUMS
