# NOT YET RUN on GitHub. It has only been checked with actionlint.
name: Test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  ros:
    name: ROS 2 ${{ matrix.distro }}
    runs-on: ubuntu-latest
    container: ros:${{ matrix.distro }}
    timeout-minutes: 60
    # Rolling changes under us, so its failure is shown but blocks nothing.
    continue-on-error: ${{ matrix.distro == 'rolling' }}
    strategy:
      fail-fast: false
      matrix:
        distro: [humble, jazzy, rolling]
    defaults:
      run:
        shell: bash
    env:
      DEBIAN_FRONTEND: noninteractive
      OPENBLAS_NUM_THREADS: 1
    steps:
      - uses: actions/checkout@v4
        with:
          path: src/vins_mission_tf

      - name: Install what package.xml declares
        run: |
          apt-get update
          rosdep update --rosdistro "$ROS_DISTRO"
          rosdep install --from-paths src --ignore-src -y

      - name: Add rosbags and Plotly, as docs/install.md does
        run: |
          apt-get install -y python3-venv
          python3 -m venv --system-site-packages /opt/venv
          /opt/venv/bin/pip install rosbags plotly jinja2 tqdm

      - name: Build
        run: |
          # shellcheck source=/dev/null
          source "/opt/ros/$ROS_DISTRO/setup.bash"
          /opt/venv/bin/python -m colcon build

      - name: Launch with the shipped parameter file
        run: |
          source install/setup.bash
          python3 src/vins_mission_tf/test/support/fly_installed.py

      - name: Test
        run: |
          source install/setup.bash
          /opt/venv/bin/python -m colcon test --return-code-on-test-failure --event-handlers console_direct+

  lint:
    name: Linter and type checker
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - run: pip install -r scripts/requirements.txt -r scripts/requirements-tools.txt
      - run: ruff check . && ruff format --check . && mypy
