#!/bin/sh
# Builds .venv/, with R in it when a conda-style installer is at hand.
set -eu
cd "$(dirname "$0")"
prefix="$PWD/.venv"

has() { command -v "$1" >/dev/null 2>&1; }

if has micromamba; then
    create() { micromamba create --yes --quiet --prefix "$prefix" --file environment.yml; }
elif has mamba; then
    create() { mamba env create --yes --quiet --prefix "$prefix" --file environment.yml; }
elif has conda; then
    create() { conda env create --yes --quiet --prefix "$prefix" --file environment.yml; }
elif has R; then
    create() { python3 -m venv "$prefix"; }
else
    echo "survkern needs R. Install micromamba, mamba or conda (R then comes by itself)," >&2
    echo "or R 4.2+ with survival and MASS (Debian: apt install r-base r-base-dev)." >&2
    exit 1
fi

if [ -e "$prefix" ] && [ ! -e "$prefix/.survkern" ]; then
    echo ".venv/ was not made by this script. Move or delete it first." >&2
    exit 1
fi

echo "Building the environment in .venv/ ..."
rm -rf "$prefix"
trap 'rm -rf "$prefix"' EXIT
trap 'exit 130' INT TERM
create
touch "$prefix/.survkern"
trap - EXIT
PATH="$prefix/bin:$PATH" "$prefix/bin/python" -m pip install --quiet --editable ".[dev]"
