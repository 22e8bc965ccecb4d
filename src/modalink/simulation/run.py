"""Counting each method's rejections over the replicates of a setting."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from modalink.distance.kernel import Kernel
from modalink.inference.battery import Battery
from modalink.inference.decisions import Request, decide
from modalink.inference.exchange import Exchange
from modalink.inference.model import Model
from modalink.inference.orders import RandomOrders
from modalink.inference.settings import Settings
from modalink.simulation.generator import draw
from modalink.simulation.setting import Setting

_STACK_VALUES = 2**21


def count_rejections(
    setting: Setting,
    replicates: Sequence[int],
    settings: Settings,
    request: Request,
    *,
    effect_size: float,
) -> dict[str, tuple[int, int]]:
    """For each method, the data sets that it rejected and those that it could test."""
    n = setting.n_subjects
    exchange = Exchange.of(n)
    # The data sets are independent of the orders, so one set of orders serves them all.
    orders = RandomOrders(exchange, settings.permutations, (settings.seed, setting.identity))
    listed = orders.listed()
    size = int(np.clip(_STACK_VALUES // (n * setting.n_modalities * setting.n_features), 1, 125))
    rejected: Counter[str] = Counter()
    tested: Counter[str] = Counter()
    for start in range(0, len(replicates), size):
        covariate, features = draw(
            setting, replicates[start : start + size], seed=settings.seed, effect_size=effect_size
        )
        parts = np.split(features, setting.n_modalities, axis=2)
        kernels = [Kernel.from_features(part) for part in parts]
        model = Model.from_columns(features[:, :, :0], covariate[:, :, None])
        battery = Battery(kernels, [1.0] * len(kernels), model, exchange, settings)
        for (method, _), decisions in decide(battery, listed, request).items():
            rejected[method] += int(np.nansum(decisions))
            tested[method] += int(np.isfinite(decisions).sum())
    return {method: (rejected[method], tested[method]) for method in tested}
