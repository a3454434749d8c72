name: check

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  check:
    name: ${{ matrix.os }}, R ${{ matrix.r }}
    runs-on: ${{ matrix.os }}
    strategy:
      fail-fast: false
      matrix:
        include:
          - {os: windows-latest, r: release, devices: cpu, binary: zip}
          - {os: macos-latest, r: release, devices: cpu, binary: tgz}
          - {os: ubuntu-latest, r: devel, devices: cpu}
          - {os: ubuntu-latest, r: release, devices: "cpu,opencl:0"}
          - {os: ubuntu-latest, r: "4.2", devices: cpu}
    env:
      GPUBASE_TEST_BRIEF: "true"
      GPUBASE_TEST_DEVICES: ${{ matrix.devices }}
      MAKEFLAGS: -j3
      POCL_WORK_GROUP_SPECIALIZATION: "0"
    steps:
      - uses: actions/checkout@v4
      - name: Install an OpenCL driver for the CPU
        if: contains(matrix.devices, 'opencl')
        run: sudo apt-get update && sudo apt-get install -y pocl-opencl-icd
      - uses: r-lib/actions/setup-pandoc@v2
      - uses: r-lib/actions/setup-r@v2
        with:
          r-version: ${{ matrix.r }}
          # With this, R-devel takes the binary packages of the release.
          http-user-agent: ${{ matrix.r == 'devel' && 'release' || 'default' }}
          use-public-rspm: true
      - uses: r-lib/actions/setup-r-dependencies@v2
        with:
          extra-packages: any::rcmdcheck
      - name: Build the binary package
        if: matrix.binary
        shell: bash
        working-directory: ${{ runner.temp }}
        run: |
          R CMD build --no-manual "$GITHUB_WORKSPACE"
          R CMD INSTALL --build gpubase_*.tar.gz
      - uses: r-lib/actions/check-r-package@v2
      - uses: actions/upload-artifact@v4
        if: matrix.binary
        with:
          name: gpubase-${{ matrix.os }}
          path: ${{ runner.temp }}/gpubase_*.${{ matrix.binary }}
          if-no-files-found: error
