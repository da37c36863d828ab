name: Test, build and publish

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}

jobs:
  book:
    runs-on: ubuntu-latest
    container: python:3.15-bookworm  # Debian has Chromium as a plain package
    timeout-minutes: 40
    steps:
      - uses: actions/checkout@v4
      - run: .ci/run
      - uses: actions/upload-pages-artifact@v3
        with:
          path: _build/html

  library:
    runs-on: ubuntu-latest
    container: python:${{ matrix.python }}-bookworm
    timeout-minutes: 30
    strategy:
      fail-fast: false
      matrix:
        include:
          - {python: "3.13", pins: numpy==2.1.3 scipy==1.16.3}  # as on Colab
          - {python: "3.15", pins: numpy}
    steps:
      - uses: actions/checkout@v4
      - run: .ci/packages
      - run: .ci/library ${{ matrix.pins }}

  publish:
    if: github.ref == 'refs/heads/main'
    needs: [book, library]
    runs-on: ubuntu-latest
    permissions:
      contents: write  # the branch that Colab opens
      id-token: write
      pages: write
    environment:
      name: github-pages
      url: ${{ steps.pages.outputs.page_url }}
    steps:
      - uses: actions/checkout@v4
      - name: Check that the buttons point here, since Colab installs from that address
        run: |
          grep -iE "^ *url: $GITHUB_SERVER_URL/$GITHUB_REPOSITORY( |$)" _config.yml ||
            { echo "::error file=_config.yml::Set repository.url to this repository"; exit 1; }
      - id: pages
        uses: actions/deploy-pages@v4
      - uses: actions/download-artifact@v4
        with:
          name: github-pages
      - name: Push the chapters for Colab
        run: |
          tar -xf artifact.tar ./_sources
          git config user.name "github-actions[bot]"
          git config user.email "41898282+github-actions[bot]@users.noreply.github.com"
          pipx run ghp-import --no-history --force --push --branch colab _sources
