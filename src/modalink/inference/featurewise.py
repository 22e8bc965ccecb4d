"""Each feature's own test, corrected by the largest statistic under each order."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from modalink.arrays import TINY, Floats, Integers
from modalink.distance.metrics import centre
from modalink.inference.basis import Basis, Shuffler
from modalink.inference.exchange import Exchange
from modalink.inference.flips import SHUFFLES_PER_FLIP, own_noise
from modalink.inference.model import Model, with_intercept
from modalink.inference.orders import choose_orders
from modalink.inference.settings import Settings
from modalink.inference.skew import Skew
from modalink.inference.wald import Wald
from modalink.progress import progress

_BLOCK_VALUES = 2**23  # of residuals held at once; each such block redraws the orders
_TILE_FEATURES = 512
_TILE_VECTORS = 512
_TIE = 1e-7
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
    tested = model.tested[0]
    null = with_intercept(model.nuisance)[0]
    full, null_leverage = np.vstack([tested, null]), np.square(null).sum(axis=0)
    leverage = np.square(full).sum(axis=0)

    def shuffled(start: int, stop: int) -> Wald:
        vectors = Basis(shuffler, orders.block(start, stop), only).vectors[0]
        return Wald(vectors, len(tested), np.square(vectors).sum(axis=0) + null_leverage)

    def flipped(start: int, stop: int) -> Wald:
        signs = _signs(exchange, settings.seed, start, stop)
        return Wald(full[:, None] * signs, len(tested), leverage)

    flips = max(_FEWEST_FLIPS, settings.permutations // SHUFFLES_PER_FLIP)
    largest, observed = (np.zeros(len(orders)), np.zeros(flips)), []
    skew, scores, leans = Skew(exchange), [], []
    identity = Wald(tested[:, None], len(tested), leverage)
    with progress(
        sum(each.shape[1] for each, _ in sources) * (len(orders) + flips), "tests"
    ) as advance:
        for block in (b for each, rows in sources for b in residual_blocks(each, rows, model)):
            block /= np.linalg.norm(block, axis=0) + TINY
            scores.append(tested @ block)
            unexplained = block - tested.T @ scores[-1]
            leans.append(skew.add(unexplained))
            tiles = _tiles(block)
            observed.append(np.concatenate([identity(*tile)[0] for tile in tiles]))
            _raise_maxima(largest[0], shuffled, tiles, advance)
            tiles = _tiles(own_noise(block, null.T, unexplained, leverage))
            _raise_maxima(largest[1], flipped, tiles, advance)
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


def _signs(exchange: Exchange, seed: int, start: int, stop: int) -> Floats:
    """Random signs (draws, n), equal within each family."""
    families = len(exchange.family_class)
    bits = np.random.PCG64([seed, 2]).advance(start * families).random_raw((stop - start, families))
    return np.where(bits >> 63, 1.0, -1.0)[:, exchange.family]


def _tiles(block: Floats) -> list[tuple[Floats, Floats]]:
    """Runs of columns that fit the cache, each with its squares."""
    return [
        (tile := block[:, at : at + _TILE_FEATURES].copy(), tile**2)
        for at in range(0, block.shape[1], _TILE_FEATURES)
    ]


def _raise_maxima(
    maxima: Floats,
    draw: Callable[[int, int], Wald],
    tiles: list[tuple[Floats, Floats]],
    advance: Callable[[int], object],
) -> None:
    """Raise each draw's entry of `maxima` to its largest statistic over all `tiles`."""
    step = max(1, _TILE_VECTORS // len(draw(0, 1).linear))
    for start in range(0, len(maxima), step):
        best = maxima[start : start + step]
        wald = draw(start, start + len(best))
        for tile in tiles:
            np.maximum(best, wald(*tile).max(axis=1), out=best)
        advance(sum(features.shape[1] for features, _ in tiles) * len(best))
