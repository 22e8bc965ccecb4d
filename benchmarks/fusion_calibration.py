"""How often fusion reports a finding on synthetic data that hold none. Prints Markdown tables.

python benchmarks/fusion_calibration.py [links|phenotypes] [runs]
"""

import sys
import warnings

import numpy as np
import pandas as pd
from scipy.ndimage import gaussian_filter1d

import modalink as ml

N, PHENOTYPES, COMPONENTS = 300, 54, 20
INFERENCES = ("robust", "published")


def rate(found):
    share = np.mean(found)
    error = (share * (1 - share) / len(found)) ** 0.5
    return f"{share:.1%} ± {error:.1%} of {len(found):,}"


def noise(rng, case):
    """Three independent modalities, and the arguments of `fit`."""
    data, options = rng.normal(size=(3, N, 1000)), {}
    if case == "smooth noise and 5 unlinked sources":
        data = 3 * gaussian_filter1d(data, 3, axis=2)
        data += rng.laplace(size=(3, N, 5)) @ rng.normal(size=(3, 5, 1000)) / 2
    elif case == "subjects noisy in every modality":
        data *= rng.lognormal(sigma=0.5, size=(N, 1))
    elif case == "families of 4":
        options["family"] = pd.Series(np.arange(N) // 4)
        data += 1.5 * np.repeat(rng.normal(size=(3, N // 4, 1000)), 4, axis=1)
    elif case == "20 sites as a confound":
        site = rng.integers(20, size=N)
        options |= {"confounds": pd.DataFrame({"site": site}), "categorical": ["site"]}
        data += rng.normal(size=(3, 20, 1000))[:, site]
    return dict(zip("abc", data, strict=True)), options


def links(runs):
    print("| data | inference | median in-sample r | median held-out r | any link |")
    print("|---|---|---|---|---|")
    for case in [
        "white noise",
        "smooth noise and 5 unlinked sources",
        "subjects noisy in every modality",
        "families of 4",
        "20 sites as a confound",
    ]:
        for inference in INFERENCES:
            tables = []
            for run in range(runs if inference == "robust" else runs // 4):
                data, options = noise(np.random.default_rng(run), case)
                tables.append(ml.MMIVA(5, inference, run).fit(data, **options).linkage_)
            r = pd.concat(tables)[["r_insample", "r_heldout"]].median()
            found = rate([table["linked"].any() for table in tables])
            print(f"| {case} | {inference} | {r.iloc[0]:.2f} | {r.iloc[1]:.2f} | {found} |")


def null_study(rng, case):
    """Linked sources, phenotypes with no effect on their means, and the arguments of `mancova`."""
    sources = 0.7 * rng.laplace(size=(N, COMPONENTS)) + 0.5 * rng.laplace(size=(3, N, COMPONENTS))
    values, options = rng.normal(size=(N, PHENOTYPES)), {}
    values[:, ::3] = values[:, ::3] > 0
    rare = np.arange(N) < N // 10
    if case == "a tenth of subjects with 3 × the spread":
        values[:, 0] = rare
        values[:, 1:9] += 3 * rare[:, None] * (np.arange(1, 9) % 3 > 0)
        sources[:, rare] += 8**0.5 * rng.laplace(size=sources[:, rare].shape) * 0.86
    elif case == "a tenth of subjects with ⅓ of the spread":
        values[:, 0] = rare
        sources[:, rare] /= 3
    elif case == "a tenth with 3 × the spread, skewed sources":
        values[:, 0] = rare
        sources = (rng.exponential(size=sources.shape) - 1) * np.where(rare, 3, 1)[:, None]
    elif case == "binary phenotypes of 2%, skewed sources":
        values = rng.permuted(np.tile(np.arange(N)[:, None] < N // 50, PHENOTYPES), axis=0) * 1.0
        sources = rng.lognormal(size=sources.shape)
    elif case == "heavy tails (t, 3 df) on both sides":
        values, sources = rng.standard_t(3, values.shape), rng.standard_t(3, sources.shape)
    elif case == "spread that follows the phenotypes":
        shared = rng.normal(size=(N, 1))
        values = values * np.exp(shared / 2) * (np.arange(PHENOTYPES) % 3 > 0) + values
        sources *= np.exp(shared / 2)
    elif case == "the same, with that group as the only phenotype":
        values = rare[:, None]
        sources = (rng.exponential(size=sources.shape) - 1) * np.where(rare, 3, 1)[:, None]
    table = pd.DataFrame(values).add_prefix("v")
    if case == "30 skewed nuisance columns with effects":
        nuisance = rng.lognormal(size=(N, 30))
        sources += nuisance @ rng.normal(size=(3, 30, COMPONENTS))
        table.iloc[:, 1::3] += nuisance[:, :18]
        table = table.join(pd.DataFrame(nuisance).add_prefix("z"))
        options["adjust"] = [f"z{k}" for k in range(30)]
    elif case == "families of 4":
        table["family"], options["family"] = np.arange(N) // 4, "family"
        table.iloc[:, :27] = np.repeat(values[::4, :27], 4, axis=0)
        sources += 1.5 * np.repeat(rng.normal(size=(3, N // 4, COMPONENTS)), 4, axis=1)
    elif case == "10 strata with their own means and spreads":
        table["site"], options["strata"] = (site := np.arange(N) % 10), "site"
        table.iloc[:, 1:PHENOTYPES:3] += site[:, None] / 3
        sources = sources * (1 + site[:, None] / 3) + rng.normal(size=(3, 10, COMPONENTS))[:, site]
    return dict(zip("abc", sources, strict=True)), table, options


def phenotypes(runs):
    print("| data | robust | published |\n|---|---|---|")
    for case in [
        "independent subjects, equal spread",
        "a tenth of subjects with 3 × the spread",
        "a tenth of subjects with ⅓ of the spread",
        "a tenth with 3 × the spread, skewed sources",
        "the same, with that group as the only phenotype",
        "binary phenotypes of 2%, skewed sources",
        "heavy tails (t, 3 df) on both sides",
        "spread that follows the phenotypes",
        "30 skewed nuisance columns with effects",
        "families of 4",
        "10 strata with their own means and spreads",
    ]:
        robust, published = [], []
        for run in range(runs):
            sources, table, options = null_study(np.random.default_rng(run), case)
            result = ml.mancova(sources, table, permutations=199, seed=run, **options)
            robust.append(result.univariate["significant"].any())
            if run < runs // (
                5 if case.startswith("independent") else 25
            ):  # it is slower, and its rates are far from 5%
                adjust = options.get("adjust", ["site"] if "strata" in options else [])
                result = ml.mancova(
                    sources,
                    table.drop(columns="family", errors="ignore"),
                    adjust=adjust,
                    categorical=["site"] if "strata" in options else [],
                    inference="published",
                )
                published.append(result.univariate["significant"].any())
        print(f"| {case} | {rate(robust)} | {rate(published)} |")


if __name__ == "__main__":
    warnings.simplefilter("error", RuntimeWarning)
    parts = {"links": (links, 200), "phenotypes": (phenotypes, 1000)}
    for name in sys.argv[1:2] or parts:
        part, runs = parts[name]
        part(int(sys.argv[2]) if len(sys.argv) > 2 else runs)
