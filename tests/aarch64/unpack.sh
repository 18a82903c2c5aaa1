#!/usr/bin/env bash
# unpack.sh FOLDER PYTHON
# Fills FOLDER with an AArch64 Python and the TVM release that PYTHON has. Needs no root.
set -euo pipefail
mkdir -p "$1"
folder=$(realpath "$1") python=$2

for program in qemu-aarch64 aarch64-linux-gnu-g++ apt-get dpkg-deb; do
    command -v $program >/dev/null || {
        echo "error: $program is missing. On Debian or Ubuntu, run:" \
            "sudo apt-get install qemu-user g++-aarch64-linux-gnu" >&2
        exit 2
    }
done

# With lists and a status of its own, apt fetches every dependency and leaves the system alone.
mkdir -p "$folder"/apt/{lists,archives}/partial "$folder/root"
touch "$folder/apt/status"
apt=(apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o Debug::NoLocking=1
    -o "APT::Sandbox::User=$(id -un)" -o "Dir::Cache=$folder/apt"
    -o "Dir::State::Lists=$folder/apt/lists" -o "Dir::State::Status=$folder/apt/status")
"${apt[@]}" update
"${apt[@]}" install --yes --download-only --no-install-recommends python3 libstdc++6
for package in "$folder"/apt/archives/*.deb; do
    dpkg-deb --extract "$package" "$folder/root"
done
[ -e "$folder/root/lib" ] || ln -s usr/lib "$folder/root/lib"

version=$(basename "$(realpath "$folder/root/usr/bin/python3")")
pins=$("$python" -c 'from importlib.metadata import version
print(*(f"{name}=={version(name)}" for name in ("apache-tvm", "apache-tvm-ffi")))')
# shellcheck disable=SC2086
"$python" -m pip install --quiet --upgrade --target "$folder/packages" --only-binary :all: \
    --python-version "${version#python}" \
    --platform manylinux_2_28_aarch64 --platform manylinux2014_aarch64 $pins
touch "$folder/ready"
