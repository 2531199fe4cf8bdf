# Runs .ci/run on every change. On a tag such as v0.1.0 it also publishes the files that passed.
name: CI

on:
  pull_request:
  push:
    branches: [main]
    tags: ["v*"]

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 120
    container:
      image: debian:12
      # The end-to-end test makes namespaces and runs kubelets in them. Buildah's overlays cannot sit on Docker's.
      options: --privileged --init --shm-size 2g --volume /var/lib/containers
    env:
      CCACHE_DIR: /var/cache/ccache
    steps:
      - name: Install what the actions need
        run: apt-get update -qq && apt-get install -qq --no-install-recommends bzip2 ca-certificates curl git zstd
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: mamba-org/setup-micromamba@v2
        with:
          micromamba-binary-path: /usr/local/bin/micromamba
          init-shell: none
      - uses: actions/cache@v4
        with:
          path: ${{ env.CCACHE_DIR }}
          key: ccache-${{ github.sha }}
          restore-keys: ccache-
      - run: .ci/run
      - uses: actions/upload-artifact@v4
        if: github.ref_type == 'tag'
        with:
          name: release
          path: |
            build/image.tar
            build/packages
          if-no-files-found: error

  publish:
    if: github.ref_type == 'tag'
    needs: test
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    permissions:
      contents: write
      packages: write
    env:
      GH_TOKEN: ${{ github.token }}
      GH_REPO: ${{ github.repository }}
    steps:
      - uses: actions/download-artifact@v4
        with:
          name: release
      - name: Check the tag against the chart's version
        run: |
          version=${GITHUB_REF_NAME#v}
          if [[ ! -f packages/shunter-$version.tgz ]]; then
            echo "::error::The tag $GITHUB_REF_NAME is not the version in charts/shunter/Chart.yaml"
            exit 1
          fi
          {
            echo "VERSION=$version"
            echo "IMAGE=ghcr.io/${GITHUB_REPOSITORY,,}"
          } >>"$GITHUB_ENV"
      - name: Push the image
        run: |
          docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$GH_TOKEN"
          docker load --input image.tar
          docker tag localhost/shunter:dev "$IMAGE:$VERSION"
          docker push "$IMAGE:$VERSION"
      - name: Push the chart, with that image as its default
        run: |
          tar -xzf "packages/shunter-$VERSION.tgz"
          sed -i "s|localhost/shunter|$IMAGE|; s|tag: dev\$|tag: $VERSION|; s|\`dev\`|\`$VERSION\`|" \
            shunter/values.yaml shunter/README.md
          helm package shunter --destination packages
          helm registry login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$GH_TOKEN"
          helm push "packages/shunter-$VERSION.tgz" "oci://$IMAGE/charts"
      - name: Release the chart and the Debian package
        run: gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes packages/*
