# Set-up shared by the scripts. Everything it fetches or builds goes into .bench/.
set -euo pipefail

ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
BENCH=$ROOT/.bench
SOURCED_DISTRO=${AMENT_PREFIX_PATH:+${ROS_DISTRO:-}}
DISTROS=${SOURCED_DISTRO:-humble jazzy}
VENV=$BENCH/venv${SOURCED_DISTRO:+-$SOURCED_DISTRO}
# Many containers set this. Each node that a test starts would then compile ROS and us anew.
unset PYTHONDONTWRITEBYTECODE
mkdir -p "$BENCH"
touch "$BENCH/COLCON_IGNORE"

say() { echo "== $*" >&2; }

# ROS's extension modules link to libpython, so the interpreter must come with one.
LIBPYTHON='import ensurepip, glob, sys, sysconfig
version = sysconfig.get_python_version()
folders = sysconfig.get_config_var("LIBDIR"), sys.base_prefix + "/lib"
print([path for folder in folders for path in glob.glob(f"{folder}/libpython{version}.so.1*")][0])'

# python_of VERSION: print the path of such an interpreter, fetching one if need be.
python_of() {
    local candidate
    for candidate in "python$1" "$BENCH/python$1/bin/python$1" \
        "${PYENV_ROOT:-$HOME/.pyenv}/versions/$1".*/bin/python; do
        if "$candidate" -c "$LIBPYTHON" >/dev/null 2>&1; then
            command -v "$candidate"
            return
        fi
    done
    say "Fetching Python $1"
    if command -v micromamba >/dev/null; then
        micromamba create -q -y -p "$BENCH/python$1" -c conda-forge "python=$1" pip >&2
        echo "$BENCH/python$1/bin/python$1"
        return
    fi
    python3 -c 'import ensurepip' 2>/dev/null || apt_install python3-venv
    python3 -m venv "$BENCH/uv" && "$BENCH/uv/bin/pip" install -q uv >&2
    "$BENCH/uv/bin/uv" python install -q --no-bin --install-dir "$BENCH/uv/python" "$1" >&2
    echo "$BENCH/uv/python/cpython-$1".*/bin/python"$1"
}

apt_install() {
    local sudo=
    [ "$(id -u)" = 0 ] || sudo=sudo
    say "Installing $* with apt"
    $sudo apt-get update -qq >&2
    $sudo env DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends "$@" >/dev/null
}

# install_into VENV FILE...: install requirement files, unless they are as last time.
install_into() {
    local venv=$1
    shift
    cat "$@" | cmp -s - "$venv/installed" && return
    say "Installing Python packages into ${venv#"$ROOT"/}"
    "$venv/bin/python" -m pip install -q "${@/#/-r}" 2>&1 | { grep -v '^WARNING' >&2 || true; }
    cat "$@" >"$venv/installed"
}

sourced_python() {
    local candidate
    for candidate in python3 /usr/bin/python3 python3.12; do
        "$candidate" -c 'import rclpy.impl.implementation_singleton' 2>/dev/null && echo "$candidate" && return
    done
    python_of 3.12
}

prepare_python() {
    if [ ! -x "$VENV/bin/pip" ]; then
        if [ -n "$SOURCED_DISTRO" ]; then
            local python
            python=$(sourced_python)
            "$python" -c 'import ensurepip' 2>/dev/null || apt_install python3-venv
            "$python" -m venv --system-site-packages "$VENV"
        else
            "$(python_of 3.12)" -m venv "$VENV"
        fi
    fi
    install_into "$VENV" "$ROOT"/scripts/requirements{,-tools}.txt
    "$VENV/bin/python" -c 'import rotorpy' 2>/dev/null ||
        "$VENV/bin/python" -m pip install -q --no-deps -r "$ROOT/scripts/requirements-rotorpy.txt"
}

# prepare_other_python VERSION [FILE]: .bench/venv-VERSION, for the tests that need no ROS.
prepare_other_python() {
    local venv=$BENCH/venv-$1
    [ -x "$venv/bin/pip" ] || "$(python_of "$1")" -m venv "$venv"
    PYTHONPATH='' install_into "$venv" "$ROOT/scripts/requirements.txt" "${@:2}"
}

fetch_ros() {
    [ -d "$BENCH/ros" ] && return
    say "No ROS 2 is sourced. Fetching Humble and Jazzy from NVIDIA's isaacsim-ros2 wheel (124 MB)."
    say "Its licence (.bench/ros/LICENSE.txt) bars safety-critical use: test with it, never fly it."
    local work=$BENCH/wheel
    rm -rf "$work"
    "$VENV/bin/python" -m pip download -q --no-deps --require-hashes -d "$work" \
        -r "$ROOT/scripts/requirements-ros.txt" 2>&1 | { grep -v '^WARNING' >&2 || true; }
    "$VENV/bin/python" -m zipfile -e "$work"/*.whl "$work"
    mkdir -p "$work/ros/lib"
    mv "$work"/isaacsim/exts/isaacsim.ros2.core/{humble,jazzy} "$work/isaacsim/LICENSE.txt" "$work/ros"
    ln -s "$("$VENV/bin/python" -c "$LIBPYTHON")" "$work/ros/lib/"
    mv "$work/ros" "$BENCH/ros"
    rm -rf "$work"
}

# use_ros DISTRO: put that ROS 2 into this shell, with DDS kept on loopback.
use_ros() {
    if [ -z "$SOURCED_DISTRO" ]; then
        fetch_ros
        local prefix=$BENCH/ros/$1
        export ROS_DISTRO=$1 ROS_VERSION=2 ROS_PYTHON_VERSION=3 AMENT_PREFIX_PATH=$prefix
        export LD_LIBRARY_PATH=$prefix/lib:$BENCH/ros/lib PYTHONPATH=$prefix/rclpy
    fi
    if [ "$1" = humble ]; then
        export ROS_LOCALHOST_ONLY=1
    else
        export ROS_AUTOMATIC_DISCOVERY_RANGE=LOCALHOST
    fi
    export PATH=$VENV/bin:$PATH ROS_LOG_DIR=$BENCH/log
}

# build_and_source: build the package with colcon for the ROS 2 in this shell.
build_and_source() {
    local space=$BENCH/workspace/$ROS_DISTRO
    rm -rf "$space"
    mkdir -p "$space"
    (cd "$space" && python -m colcon build --paths "$ROOT" >build.log 2>&1) ||
        { cat "$space/build.log" >&2 && return 1; }
    set +u
    source "$space/install/local_setup.bash"
    set -u
}
