"""A progress bar that appears only once work has taken a while."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from time import monotonic
from typing import Any

_QUIET_SECONDS = 3.0


@contextmanager
def progress(total: int, unit: str) -> Iterator[Callable[[int], None]]:
    """Yield a function to call with each amount of work done."""
    started, done = monotonic(), 0
    bar: Any = None

    def advance(amount: int) -> None:
        nonlocal bar, done
        done += amount
        if bar is not None:
            bar.update(amount)
        elif done < total and monotonic() - started > _QUIET_SECONDS:
            from tqdm import tqdm  # setting one up costs more than a small test

            bar = stack.enter_context(tqdm(total=total, initial=done, desc=unit, mininterval=2))

    with ExitStack() as stack:
        yield advance
