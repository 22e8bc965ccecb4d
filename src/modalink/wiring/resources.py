"""Memory and time requests that grow with a job's input, and double with each attempt."""

from collections.abc import Callable
from typing import Any

Estimate = Callable[[Any], float]


def memory(extra_bytes: Estimate = lambda wildcards: 0, *, input_factor: float = 0) -> Any:
    """Megabytes: room for Python, an estimate from the wildcards, and a multiple of the inputs."""

    def megabytes(wildcards: Any, input: Any, attempt: int) -> int:
        inputs = input_factor * input.size_mb if input_factor else 0
        return int(800 + extra_bytes(wildcards) / 1e6 + inputs) * 2 ** (attempt - 1)

    return megabytes


def minutes(seconds: Estimate = lambda wildcards: 0) -> Any:
    """Ten minutes, and three times the estimate for one core."""

    def runtime(wildcards: Any, attempt: int) -> int:
        return int(10 + seconds(wildcards) / 20) * 2 ** (attempt - 1)

    return runtime
