#!/usr/bin/env bash
# Installs the committed code outside the checkout, and runs the demo and an autopilot from a read-only copy.
# Usage: benchmarks/installs.sh PYTHON pip|uv wheel|git. Needs uv and a screen.
set -euo pipefail
python=$1 installer=$2 source=$3
repository=$(git -C "$(dirname "$0")" rev-parse --show-toplevel)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
unset PYTHONPATH PYTHONDONTWRITEBYTECODE

"$python" -m venv env
where="git+file://localhost$repository"
if [ "$source" = wheel ]; then
  git clone -q "$repository" clone
  uv build -q --wheel clone -o wheels
  where="file://$(ls "$scratch"/wheels/*.whl)"
fi
install() {
  if [ "$installer" = uv ]; then uv pip install -q -p env "$1"; else env/bin/pip install -q --disable-pip-version-check "$1"; fi
}

install "wm-uncertainty @ $where"
env/bin/wm-experiment init study > /dev/null
sed -i.bak -E 's/^trials = (256|2000)$/trials = 20/' study/settings.toml
(env/bin/wm-experiment run study --autopilot 2>&1 || true) | grep -q 'pip install ".\[experiment\]"'

# A file where Numba would make its cache folder stops even root from writing there.
engine=$(echo env/lib/python*/site-packages/modeling/observers/engine)
rm -rf "$engine/__pycache__" && touch "$engine/__pycache__"
XDG_CACHE_HOME=$scratch/cache env/bin/wm-model demo --out demo > /dev/null 2>&1
test -s demo/report/report.html && test -d cache/numba

rm "$engine/__pycache__"
install "wm-uncertainty[experiment] @ $where"
env/bin/wm-experiment run study --autopilot | grep -q "every trial is saved"
echo "ok   $(env/bin/python --version), $installer, $source"
