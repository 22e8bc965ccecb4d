"""The part that one copy of Snakemake plays in a run."""

from typing import NamedTuple


class Process(NamedTuple):
    is_main: bool  # false in the copies that run single jobs on a cluster
    is_dry: bool
    is_local: bool  # whether the jobs run on this machine
