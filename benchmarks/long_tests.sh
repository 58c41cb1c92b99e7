#!/usr/bin/env bash
# The tests that are too long for .ci/run, which are marked `long`.
set -euo pipefail
cd "$(dirname "$0")/.."
python -m pytest -n auto -m long "$@"
