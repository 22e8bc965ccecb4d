"""Refusing work that would not fit in memory, before it starts."""

import contextlib
from pathlib import Path

from modalink.problems import InputError

_ALWAYS_FITS = 2**29


def require_memory(needed: float, work: str) -> None:
    """Raise an InputError if `needed` bytes are more than this process can have."""
    if needed > _ALWAYS_FITS and needed > (available := _available()):
        raise InputError(
            f"{work} needs about {needed / 1e9:.1f} GB of memory, and {available / 1e9:.1f} GB "
            "is available. Use a larger machine, or fewer subjects or modalities."
        )


def _available() -> float:
    import psutil

    process = psutil.Process()
    limits = [psutil.virtual_memory().available]
    if hasattr(process, "rlimit") and (cap := process.rlimit(psutil.RLIMIT_AS)[0]) > 0:
        limits.append(cap - process.memory_info().vms)
    # Containers and Slurm cap a control group, at any level of its path.
    with contextlib.suppress(OSError):
        group = Path(Path("/proc/self/cgroup").read_text().strip().rpartition(":/")[2])
        for level in [group, *group.parents]:
            with contextlib.suppress(OSError, ValueError):
                cap = int((Path("/sys/fs/cgroup") / level / "memory.max").read_text())
                limits.append(cap - process.memory_info().rss)
    return min(limits)
