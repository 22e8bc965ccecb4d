"""The statistics as the formulas give them, with dense inverses and loops, to test against."""

import numpy as np


def kernel(distances):
    centring = np.eye(len(distances)) - 1 / len(distances)
    return centring @ (-0.5 * distances**2) @ centring


def pooled(kernels):
    return sum(g / np.linalg.eigvalsh(g)[-1] for g in kernels)


def hat(columns):
    return columns @ np.linalg.pinv(columns, rcond=1e-9)


def with_intercept(*blocks):
    return np.column_stack([np.ones(len(blocks[0])), *blocks])


def top(g, count):
    return np.linalg.eigh(g)[1][:, -count:]


def published_d(g, z, x):
    full, reduced = hat(with_intercept(z, x)), hat(with_intercept(z))
    return np.trace((full - reduced) @ g) / np.trace(g - full @ g)


def pillai(w, z, x):
    full, reduced = hat(with_intercept(z, x)), hat(with_intercept(z))
    return np.trace(w.T @ (full - reduced) @ w @ np.linalg.inv(w.T @ w - w.T @ reduced @ w))


def own_variances(k, r, family):
    i, j = np.nonzero(family[:, None] == family)
    own = np.zeros_like(k)
    own[i, j] = np.linalg.lstsq(r[np.ix_(i, i)] * r[np.ix_(j, j)], k[i, j], rcond=1e-10)[0]
    return own


def hollow(k, r, family):
    return k - r @ own_variances(k, r, family) @ r


def component_bias(projector, r, x, family):
    own, b, identity = own_variances(projector, r, family), hat(r @ x), np.eye(len(r))
    nuisance = identity - r
    excess = own @ nuisance @ np.linalg.inv(identity - nuisance @ own @ nuisance) @ nuisance @ own
    return (b * excess).sum() / np.linalg.norm(b * hollow(projector, r, family))


def studentised(k0, r, x, order):
    b = hat(r @ (r @ x)[order])
    return (b * k0).sum() / np.sqrt((b**2 * k0**2).sum())


def null_values(kernels, z, x, orders, inference, count, family=None):
    """Rows: SiMMR-D, SiMMR-PC(count), then each modality."""
    g = pooled(kernels)
    if inference == "published":
        w = top(g, count)
        rest = [[published_d(each, z[o], x[o]) for o in orders] for each in [g, *kernels]]
        return np.array([rest[0], [pillai(w, z[o], x[o]) for o in orders], *rest[1:]])
    r = np.eye(len(g)) - hat(with_intercept(z))
    w = top(r @ g @ r, count)
    family = np.arange(len(g)) if family is None else family
    hollows = [hollow(r @ each @ r, r, family) for each in [g, w @ w.T, *kernels]]
    return np.array([[studentised(k0, r, x, o) for o in orders] for k0 in hollows])


def judged(values, kernels, z, x, count, family=None):
    """Robust `null_values`, with the observed SiMMR-PC less its bias."""
    r = np.eye(len(x)) - hat(with_intercept(z))
    w = top(r @ pooled(kernels) @ r, count)
    values = values.copy()
    values[1, 0] -= component_bias(w @ w.T, r, x, np.arange(len(x)) if family is None else family)
    return values


def all_p(values):
    """The p-value of each order, for each statistic."""
    return (values[:, None, :] >= values[:, :, None] - 1e-9).mean(axis=2)


def smallest_p(p):
    least = p.min(axis=0)
    return (least <= least[0]).mean()


def step_down(p):
    ranked = np.argsort(p[:, 0], kind="stable")
    steps = [(p[ranked[k:]].min(axis=0) <= p[ranked[k], 0]).mean() for k in range(len(p))]
    return np.maximum.accumulate(steps)[np.argsort(ranked)]
