"""Each feature's own test, corrected by the largest statistic under each order."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from modalink.arrays import TINY, Floats, Integers
from modalink.distance.metrics import centre
from modalink.inference.basis import Basis, Shuffler, column_pairs
from modalink.inference.exchange import Exchange
from modalink.inference.model import Model, orthonormalise
from modalink.inference.orders import choose_orders
from modalink.inference.settings import Settings
from modalink.inference.skew import Skew
from modalink.progress import progress

_BLOCK_VALUES = 2**23  # of residuals held at once; each such block redraws the orders
_TILE_FEATURES = 512
_TILE_VECTORS = 512
_TIE = 1e-7
_PERFECT_FIT = 1e-7
_FEWEST_FLIPS = 199


def residual_blocks(features: Floats, rows: Integers, model: Model) -> Iterator[Floats]:
    """Blocks of columns (n, ·) without the nuisance terms; zero where those explain all."""
    nuisance, step = model.nuisance[0], max(_TILE_FEATURES, _BLOCK_VALUES // len(rows))
    for start in range(0, features.shape[1], step):
        block = centre(features[rows, start : start + step])
        before = np.einsum("ij,ij->j", block, block)
        block -= nuisance.T @ (nuisance @ block)
        yield block * (np.einsum("ij,ij->j", block, block) > 1e-20 * before)


def feature_tests(
    sources: Sequence[tuple[Floats, Integers]],
    model: Model,
    exchange: Exchange,
    settings: Settings,
) -> tuple[Floats, Floats]:
    """The statistic and family-wise p of every column of each (features, rows in use).

    The statistic is Wald's u'V⁻¹u, with u = Q'y and the sandwich variance V (HC2). Shuffles are
    exact for exchangeable subjects, but liberal where a small group has a larger spread. Sign
    flips of whole families hold there, and not where it has a smaller one. They judge a statistic
    that is discounted for skew. p is the larger of the two, and as flips only guard, fewer do.
    """
    orders = choose_orders(model.tested[0], exchange, settings.permutations, settings.seed)
    shuffler, only = Shuffler(model, robust=True), np.zeros(1, dtype=np.intp)
    flips = max(_FEWEST_FLIPS, settings.permutations // 5)
    draws: list[tuple[int, Callable[[int, int], Floats]]] = [
        (
            len(orders),
            lambda start, stop: Basis(shuffler, orders.block(start, stop), only).vectors[0],
        ),
        (flips, lambda start, stop: _flipped(model, exchange, settings.seed, start, stop)),
    ]
    step = max(1, _TILE_VECTORS // (shuffler.width * (model.tested.shape[1] + 1)))
    largest, observed = [np.zeros(count) for count, _ in draws], []
    skew, tested, scores, leans = Skew(exchange), model.tested[0], [], []
    with progress(
        sum(each.shape[1] for each, _ in sources) * (len(orders) + flips), "tests"
    ) as advance:
        for block in (b for each, rows in sources for b in residual_blocks(each, rows, model)):
            block /= np.linalg.norm(block, axis=0) + TINY
            tiles = [
                (tile := block[:, at : at + _TILE_FEATURES].copy(), tile**2)
                for at in range(0, block.shape[1], _TILE_FEATURES)
            ]
            identity = _Wald(model.tested[0][:, None], model)
            for tile, squares in tiles:
                observed.append(identity(tile, squares)[0])
                scores.append(tested @ tile)
                leans.append(skew.add(tile - tested.T @ scores[-1]))
            for (count, draw), maxima in zip(draws, largest, strict=True):
                for start in range(0, count, step):
                    best = maxima[start : start + step]
                    wald = _Wald(draw(start, start + len(best)), model)
                    for pair in tiles:
                        np.maximum(best, wald(*pair).max(axis=1), out=best)
                    advance(block.shape[1] * len(best))
    statistic = np.concatenate(observed)
    largest[0][0] = statistic.max()
    discounted = [
        wald * skew.credible_share(np.sqrt(wald), lean, tested.T @ score) ** 2
        for wald, lean, score in zip(observed, leans, scores, strict=True)
    ]
    return statistic, np.maximum(
        _share_reaching(largest[0], statistic),
        _share_reaching(largest[1], np.concatenate(discounted)),
    )


def _share_reaching(maxima: Floats, statistic: Floats) -> Floats:
    return (len(maxima) - np.searchsorted(np.sort(maxima), statistic * (1 - _TIE))) / len(maxima)


def _flipped(model: Model, exchange: Exchange, seed: int, start: int, stop: int) -> Floats:
    """The tested basis (c, draws, n) with random signs by family, orthonormal to the rest again."""
    families = len(exchange.family_class)
    bits = np.random.PCG64([seed, 2]).advance(start * families).random_raw((stop - start, families))
    vectors = model.tested[:, :, None] * np.where(bits >> 63, 1.0, -1.0)[:, exchange.family]
    vectors -= (
        vectors.mean(axis=3, keepdims=True) + vectors @ model.nuisance[0].T @ model.nuisance[0]
    )
    orthonormalise(vectors)
    return vectors[0]


class _Wald:
    """The statistic (draws, features) for a block of bases (c, draws, n).

    V = Σ qq'(y - q'u)² / (1 - h) expands into products with y² and y, so that no residual of any
    draw is ever formed.
    """

    def __init__(self, vectors: Floats, model: Model) -> None:
        self.columns, self.n = len(vectors), model.n
        leverage = (
            np.square(vectors).sum(axis=0) + np.square(model.nuisance[0]).sum(axis=0) + 1 / model.n
        )
        self.pairs = column_pairs(vectors[None])[0] / np.maximum(1 - leverage, 1e-6)
        triples = (vectors[:, None] * self.pairs).reshape(-1, *vectors.shape[1:]).swapaxes(0, 1)
        basis = vectors.swapaxes(0, 1)
        linear = (triples @ basis.mT @ basis - 2 * triples).swapaxes(0, 1)
        self.linear = np.concatenate([vectors, linear])

    def __call__(self, features: Floats, squares: Floats) -> Floats:
        products, entries = self.linear @ features, self.pairs @ squares
        scores = products[: self.columns]
        for score, part in zip(
            scores, np.split(products[self.columns :], self.columns), strict=True
        ):
            part *= score
            entries += part
        return _inverse_form(scores, entries, _PERFECT_FIT / self.n)


def _inverse_form(scores: Floats, entries: Floats, floor: float) -> Floats:
    """u'V⁻¹u by elimination, for u (c, ·, ·) and V's entries in the order of `column_pairs`."""
    columns = len(scores)
    places = [(row, row + gap) for gap in range(columns) for row in range(columns - gap)]
    variance = dict(zip(places, entries, strict=True))
    for row in range(columns):
        pivot = np.maximum(variance[row, row], floor, out=variance[row, row])
        for later in range(row + 1, columns):
            ratio = variance[row, later] / pivot
            scores[later] -= ratio * scores[row]
            for last in range(later, columns):
                variance[later, last] -= ratio * variance[row, last]
        scores[row] *= scores[row]
        scores[row] /= pivot
    return scores[0] if columns == 1 else scores.sum(axis=0)
