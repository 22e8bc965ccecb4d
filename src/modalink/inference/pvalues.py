"""Every method's p-value for one data set."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from modalink.arrays import Floats
from modalink.distance.kernel import Kernel
from modalink.inference.battery import Battery, pc_name
from modalink.inference.engine import permute
from modalink.inference.multiplicity import smallest_p_count, step_down
from modalink.inference.null import Null
from modalink.inference.orders import ListedOrders, Orders
from modalink.inference.settings import DEFAULT_PCS
from modalink.problems import InputError, Problems

ALL = "all"  # in the modality column, for a test of the modalities together


@dataclass(frozen=True)
class Outcome:
    """One row of results."""

    method: str
    modality: str
    statistic: float
    r2: float
    p: float
    p_method: str
    permutations: int
    p_fwer: float = np.nan
    null: Floats | None = field(default=None, repr=False)


def p_values(battery: Battery, names: Sequence[str], orders: Orders) -> list[Outcome]:
    """The omnibus, SiMMR-D, each SiMMR-PC, each modality's MDMR, MC-MDMR, KMR and MMR."""
    _require_variance(battery, names)
    components = chosen_components(battery)
    statistics = [
        *(battery.component_statistic(vectors) for vectors in components),
        *battery.distance_statistics(),
    ]
    nulls = permute(statistics, battery.shuffler, orders)
    counts = {null: int(null.count()[0]) for null in nulls}
    joint = {"SiMMR-D": nulls[len(components)]}
    joint |= {pc_name(vectors.shape[2]): nulls[k] for k, vectors in enumerate(components)}
    singles = dict(zip(names, nulls[-len(names) :], strict=True))
    _require_variation({**joint, **{f"modality '{name}'": singles[name] for name in names}})

    total = len(orders)
    how = ("enumeration" if isinstance(orders, ListedOrders) else "permutation", total - 1)
    r2 = _r2(battery.pooled, battery)

    def outcome(method: str, modality: str, null: Null, r2: float, fwer: float = np.nan) -> Outcome:
        statistic, values = null.observed(), null.values[0]
        if battery.settings.pc_statistic == "wilks" and "PC" in method:
            statistic, values = np.exp(-statistic), np.exp(-values)
        return Outcome(method, modality, statistic, r2, counts[null] / total, *how, fwer, values)

    least = min(counts[null] for null in joint.values())
    omnibus = smallest_p_count(list(joint.values()), np.array([0]), np.array([least]))[0]
    outcomes = [Outcome("omnibus", ALL, least / total, r2, omnibus / total, *how)]
    outcomes += [outcome(method, ALL, null, r2) for method, null in joint.items()]

    single_counts = [counts[null] for null in singles.values()]
    adjusted = step_down(list(singles.values()), single_counts) / total
    for name, kernel, fwer in zip(names, battery.kernels, adjusted, strict=True):
        own_r2 = r2 if kernel is battery.pooled else _r2(kernel, battery)
        outcomes.append(outcome("MDMR", name, singles[name], own_r2, fwer))
    smallest = min(single_counts) / total
    outcomes.append(Outcome("MC-MDMR", ALL, smallest, r2, min(1, len(names) * smallest), *how))

    for method, (statistic, p) in battery.parametric().items():
        if np.isfinite(p[0]):
            # With one modality the pool is left unscaled, and only KMR's statistic would show it.
            if method == "KMR" and len(names) == 1:
                statistic = statistic / battery.pooled.size(battery.settings.scaling)
            reference = "chi-square" if method == "KMR" else "F"
            outcomes.append(Outcome(method, ALL, statistic[0], r2, p[0], reference, 0))
    return outcomes


def chosen_components(battery: Battery) -> list[Floats]:
    """The eigenvectors (1, n, K) for each K in the settings, by increasing K."""
    asked = battery.settings.pcs
    wanted = DEFAULT_PCS if asked is None else asked
    if not wanted:
        return []
    counts = [int(k) for k in wanted if k >= 1]
    if shares := [k for k in wanted if k < 1]:
        explained = np.cumsum(np.maximum(battery.component_kernel.eigenvalues()[0], 0))
        counts += (np.searchsorted(explained / explained[-1] + 1e-12, shares) + 1).tolist()
    vectors, limits = battery.components(max(counts))
    limit = int(limits[0])
    if asked is not None and max(counts) > limit:
        raise InputError(
            f"pcs asks for {max(counts)} components, but these subjects and features allow at "
            f"most {max(limit, 0)}. Lower it, or leave `pcs` out."
        )
    return [vectors[:, :, :k] for k in sorted({min(k, limit) for k in counts}) if k > 0]


def _r2(kernel: Kernel, battery: Battery) -> float:
    return float(kernel.explained(battery.model.tested)[0] / kernel.trace[0])


def _require_variance(battery: Battery, names: Sequence[str]) -> None:
    problems = Problems()
    for name, kernel in zip(names, battery.kernels, strict=True):
        if not kernel.trace[0] > 0:
            problems.add(f"modality '{name}' is the same for all subjects. Leave it out.")
        elif not battery.has_variance(kernel)[0]:
            problems.add(f"modality '{name}' is fully explained by the nuisance terms.")
    problems.raise_any()


def _require_variation(nulls: dict[str, Null]) -> None:
    if flat := [name for name, null in nulls.items() if not null.varies[0]]:
        raise InputError(
            f"no shuffle changes the statistic of {', '.join(flat)}, so there is no p-value. "
            "Either the subjects are too few for this model, or all of them are equally far "
            "apart, or only one differs from the rest."
        )
