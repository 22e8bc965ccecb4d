#!/usr/bin/env bash
# The wheel, and a copy from a git URL, each run the workflow in an empty folder.
REPLICATES=2 source "$(dirname "$0")/common.sh"
"$python" -m pip wheel -q --no-deps -w "$scratch" "$root"

# The package goes into a folder of its own, ahead of the checkout; its dependencies are shared.
install() { "$python" -m pip install -q --no-deps --upgrade --target "$scratch/site" "$1"; }
export PYTHONPATH=$scratch/site
install "$scratch"/modalink-*.whl
both wheel "$python"
grep -q "$scratch/site/modalink/pipeline/Snakefile" "$scratch/wheel.log"
test -s "$scratch/wheel/results/study/report.html"

install "git+file://$root"
both wheel "$python"
test "$(grep -c "Nothing to be done" "$scratch/wheel.log")" = 2
(cd "$scratch/wheel" && "$python" -m modalink run ../study.yaml --report report.html > /dev/null 2>&1)
test -s "$scratch/wheel/report.html"
echo "the wheel runs, and reinstalling from git reruns nothing"
