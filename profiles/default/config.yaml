# Each rule's `code` parameter stands in for Snakemake's code trigger, which a reinstall would set off.
rerun-triggers: [mtime, params, input, software-env]
rerun-incomplete: true
scheduler: greedy
