# A tag such as v0.2.0 makes a release with a binary and a wheel for each platform, so that users need no compiler.
name: release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  build:
    strategy:
      matrix:
        include:
          - {runner: ubuntu-latest, target: x86_64-unknown-linux-gnu}
          - {runner: ubuntu-24.04-arm, target: aarch64-unknown-linux-gnu}
          - {runner: macos-latest, target: aarch64-apple-darwin}
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v4
      # On Linux it builds in a manylinux image, so the binary also runs with an older glibc.
      - uses: PyO3/maturin-action@v1
        with:
          target: ${{ matrix.target }}
          manylinux: "2_28"
          rust-toolchain: stable
          args: --locked --out dist
      - name: Take the binary out of the wheel, and try it
        env:
          TARGET: ${{ matrix.target }}
        run: |
          mkdir files
          cp dist/*.whl files
          unzip -j files/*.whl '*/scripts/bridge'
          chmod +x bridge
          ./bridge suggest --root fixtures/python | grep _old_rate
          tar czf "files/bridge-$TARGET.tar.gz" bridge LICENSE-APACHE LICENSE-MIT
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.target }}
          path: files

  publish:
    needs: build
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
      - env:
          GH_TOKEN: ${{ github.token }}
        run: |
          sha256sum -- * >../SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --generate-notes ./* ../SHA256SUMS
