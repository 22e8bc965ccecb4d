#!/usr/bin/env bash
# Every rule in its pinned environment gives the host's results. Needs `conda` on the PATH.
source "$(dirname "$0")/common.sh"
prefix=${CONDA_ENVS:-$scratch/envs}
both host "$python" --cores 2
both conda "$python" --cores 2 --sdm conda --conda-prefix "$prefix"
same host conda

# Snakemake lends a job the host's packages, which would hide any that an environment lacks.
(cd "$scratch/conda" && "$python" -m modalink paper results/data/{mice,pnc_cortex} \
    --sdm conda --conda-prefix "$prefix" > /dev/null 2>&1)
"$python" "$root/tests/deployment/complete_environments.py" "$prefix"
