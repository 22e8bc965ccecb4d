"""Refusing work that would not fit in memory, before it starts."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

from modalink.problems import InputError

_ALWAYS_FITS = 2**29
_MEMBERSHIP = Path("/proc/self/cgroup")
_GROUPS = Path("/sys/fs/cgroup")
_CAP_FILES = {"": "memory.max", "memory": "memory.limit_in_bytes"}


def require_memory(needed: float, work: str) -> None:
    """Raise an InputError if `needed` bytes are more than this process can have."""
    if needed > _ALWAYS_FITS and needed > (available := available_memory()):
        raise InputError(
            f"{work} needs about {needed / 1e9:.1f} GB of memory, and {available / 1e9:.1f} GB "
            "is available. Use a larger machine, or fewer subjects or modalities."
        )


def available_memory() -> float:
    """The bytes that this process can still take, under every cap on it."""
    import psutil

    process = psutil.Process()
    used = process.memory_info()
    limits = [psutil.virtual_memory().available]
    if hasattr(process, "rlimit") and (cap := process.rlimit(psutil.RLIMIT_AS)[0]) > 0:
        limits.append(cap - used.vms)
    held = used.rss - getattr(used, "shared", 0)  # mapped files give way when memory is short
    return min([*limits, *(cap - held for cap in _group_caps())])


def _group_caps() -> Iterator[int]:
    """Containers and Slurm cap a control group (version 1 or 2), at any level of its path."""
    for line in _MEMBERSHIP.read_text().splitlines() if _MEMBERSHIP.exists() else ():
        _, controller, path = line.split(":", 2)
        if controller in _CAP_FILES:
            group = Path(path.lstrip("/"))
            for level in [group, *group.parents]:
                with contextlib.suppress(OSError, ValueError):
                    yield int((_GROUPS / controller / level / _CAP_FILES[controller]).read_text())
