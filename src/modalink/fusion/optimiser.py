"""Preconditioned L-BFGS on relative moves of the unmixing matrices."""

from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from modalink.arrays import Floats
from modalink.fusion.densities import Density
from modalink.fusion.objective import Point, cross_moments

MAX_ITERATIONS = 2000
_TOLERANCE = 1e-6
_MEMORY = 7
_REFRESH = 5  # iterations between Hessians
_PATIENCE = 10  # iterations over which the objective must fall
_HALVINGS = 10
_LARGEST_MOVE = 0.5


@dataclass(frozen=True)
class Convergence:
    """`converged` means that the gradient vanished or the objective stopped falling."""

    converged: bool
    iterations: int
    gradient: float  # the largest entry of the relative gradient
    objective: float


def minimise(
    density: Density, data: Floats, start: Floats, max_iterations: int = MAX_ITERATIONS
) -> tuple[Floats, Convergence]:
    """The unmixing (K, C, C) at a minimum near `start`, for centred `data` (K, C, N)."""
    evaluate = partial(Point, density, data, cross_moments(data))
    point = evaluate(start)
    gradient, values = point.gradient(), [point.value]
    memory: deque[tuple[Floats, Floats, float]] = deque(maxlen=_MEMORY)
    iteration, settled = 0, False
    while not settled and iteration < max_iterations:
        if iteration % _REFRESH == 0:
            solve = point.preconditioner()
        iteration += 1
        found = _line_search(evaluate, point, _direction(gradient, memory, solve))
        if found is None:
            settled = not memory
            memory.clear()
            continue
        point, move = found
        previous, gradient = gradient, point.gradient()
        if (product := float(np.vdot(move, change := gradient - previous))) > 0:
            memory.append((move, change, product))
        values.append(point.value)
        # The Kotz density is nearly a cusp at 0, so with few subjects the gradient never vanishes.
        stalled = len(values) > _PATIENCE and values[-_PATIENCE - 1] - point.value < _TOLERANCE
        settled = stalled or bool(np.abs(gradient).max() < _TOLERANCE)
    largest = float(np.abs(gradient).max())
    return point.unmixing, Convergence(settled, iteration, largest, point.value)


def _direction(
    gradient: Floats,
    memory: Sequence[tuple[Floats, Floats, float]],
    solve: Callable[[Floats], Floats],
) -> Floats:
    direction, weights = -gradient, []
    for move, change, product in reversed(memory):
        weights.append(np.vdot(move, direction) / product)
        direction -= weights[-1] * change
    direction = solve(direction)
    for move, change, product in memory:
        direction += (weights.pop() - np.vdot(change, direction) / product) * move
    return direction


def _line_search(
    evaluate: Callable[[Floats], Point], point: Point, direction: Floats
) -> tuple[Point, Floats] | None:
    move = direction * (_LARGEST_MOVE / max(_LARGEST_MOVE, np.abs(direction).max()))
    for _ in range(_HALVINGS + 1):
        trial = evaluate(point.unmixing + move @ point.unmixing)
        if -np.inf < trial.value < point.value:
            return trial, move
        move = move / 2
    return None
