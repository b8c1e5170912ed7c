name: release

on:
  push:
    tags: ["v[0-9]+.[0-9]+.[0-9]+"]

permissions:
  contents: read

env:
  RUSTUP_TOOLCHAIN: 1.100.1

jobs:
  linux:
    runs-on: ubuntu-24.04
    outputs:
      image: ${{ steps.names.outputs.image }}
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - id: names
        name: Check the tag, and name the image
        run: |
          grep -Fx "appVersion: ${GITHUB_REF_NAME#v}" deploy/chart/Chart.yaml
          echo "image=ghcr.io/${GITHUB_REPOSITORY,,}" >>"$GITHUB_OUTPUT"
      - run: |
          sudo apt-get update
          sudo apt-get install --yes gcc-aarch64-linux-gnu
          rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --target aarch64-unknown-linux-gnu
      - run: |
          cargo xtask dist --image-repository "$IMAGE"
          bash .ci/rebuild --image-repository "$IMAGE"
        env:
          IMAGE: ${{ steps.names.outputs.image }}
      - uses: actions/upload-artifact@v4
        with:
          name: linux
          path: target/dist

  macos:
    runs-on: macos-15
    strategy:
      matrix:
        include:
          - { target: aarch64-apple-darwin, platform: darwin-arm64 }
          - { target: x86_64-apple-darwin, platform: darwin-amd64 }
    env:
      TARGET: ${{ matrix.target }}
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --target "$TARGET"
      - run: cargo build --release --locked --target "$TARGET"
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.platform }}
          path: target/${{ matrix.target }}/release/admitd

  publish:
    needs: [linux, macos]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
      packages: write
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/download-artifact@v4
        with:
          path: built
      - name: Pack the macOS binaries with the same notices
        working-directory: built/linux
        run: |
          notices=(LICENSE NOTICE THIRD-PARTY-LICENSES)
          for platform in darwin-arm64 darwin-amd64; do
            tar -xzf admitd-linux-amd64.tar.gz -C "../$platform" "${notices[@]}"
            chmod +x "../$platform/admitd"
            tar -czf "admitd-$platform.tar.gz" -C "../$platform" admitd "${notices[@]}"
            sha256sum "admitd-$platform.tar.gz" >>SHA256SUMS
          done
          sha256sum --check SHA256SUMS
      - name: Push the image, then publish the files that name it
        env:
          GH_TOKEN: ${{ github.token }}
          IMAGE: ${{ needs.linux.outputs.image }}
        run: |
          version=${GITHUB_REF_NAME#v}
          skopeo login --username "$GITHUB_ACTOR" --password-stdin "${IMAGE%%/*}" <<<"$GH_TOKEN"
          skopeo copy --all --preserve-digests oci-archive:built/linux/admitd-image.tar "docker://$IMAGE:$version"
          awk -v version="$version" '/^## / { is_inside = $2 == version; next } is_inside' CHANGELOG.md >notes.md
          gh release create "$GITHUB_REF_NAME" --verify-tag --title "admitd $version" --notes-file notes.md built/linux/*

  try:
    needs: publish
    strategy:
      matrix:
        runner: [ubuntu-24.04, macos-15]
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: ./
        with:
          args: --strict examples/app.yaml
