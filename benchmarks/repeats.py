"""Try the rules for copied rows on real tables, as they come and with copies put in.

A task takes 400 random rows of a table, one column as the label, and one to five others as the
inputs. With so few columns, separate examples often coincide.
"""

from collections import Counter

import numpy as np
import pandas as pd
from plotnine import data as ggplot
from sklearn import datasets
from sklearn.metrics.pairwise import laplacian_kernel
from sklearn.preprocessing import StandardScaler
from statsmodels.datasets import anes96, fair, modechoice, randhie, star98

import esd_tutorial as et

TASKS, ROWS = 20, 400  # for each table, and for each task
OUTCOMES = "refused", "rows dropped", "all kept", "misled"


def tables():
    yield from (ggplot.diamonds, ggplot.midwest, ggplot.mpg, ggplot.penguins, ggplot.txhousing)
    for load in datasets.load_iris, datasets.load_wine, datasets.load_diabetes:
        yield load(as_frame=True).frame
    for module in anes96, fair, modechoice, randhie, star98:
        yield module.load_pandas().data


def tasks(rng):
    for table in tables():
        table = table.dropna().drop_duplicates()
        table = table.loc[:, table.nunique() > 1]
        for _ in range(TASKS):
            rows = table.sample(min(ROWS, len(table)), random_state=rng)
            label, *columns = rng.permutation(table.columns)[: rng.integers(2, 7)]
            y = rows[label]
            numeric = pd.api.types.is_numeric_dtype(y)
            if y.nunique() > 1 and (numeric or y.nunique() <= 20):
                X = pd.get_dummies(rows[columns]).to_numpy(float)
                yield X, np.asarray(y, float if numeric else str)


def spoiled(X, rng):
    """Each way of copying: the inputs, and the original row behind each of theirs."""
    n = len(X)
    sample, stacked = rng.integers(n, size=n), np.tile(np.arange(n), 2)
    yield "as it comes", X, np.arange(n)
    yield "a bootstrap sample", X[sample], sample
    yield "entered twice", X[stacked], stacked
    for name, rows in ("stacked", stacked), ("in pairs", np.sort(stacked)):
        yield f"twice with an ID, {name}", np.c_[X[rows], np.arange(2 * n)], rows


def table(X, y, **options):
    K = laplacian_kernel(StandardScaler().fit_transform(X))
    return et.compare_kernels({"K": K}, y, **options)


def outcome(X, y, origins):
    """We are misled if the error is off by a quarter, and by 2% of the labels' variance."""
    first = np.unique(origins, return_index=True)[1]
    try:
        found = table(X, y[origins])
    except ValueError as error:
        if "twin" not in str(error):
            raise
        return "refused"
    error = found["K"].loo_error
    right = table(X[first], y[origins[first]], keep_repeats=True)["K"].loo_error
    if abs(error - right) > max(right / 4, found.baseline_error / 50):
        return "misled"
    return "rows dropped" if found.copies else "all kept"


def main():
    rng, counts = np.random.default_rng(0), {}
    for X, y in tasks(rng):
        for name, inputs, origins in spoiled(X, rng):
            counts.setdefault(name, Counter())[outcome(inputs, y, origins)] += 1
    print(f"{'':28}", *(f"{name:>13}" for name in OUTCOMES))
    for name, count in counts.items():
        print(f"{name:28}", *(f"{count[each]:13}" for each in OUTCOMES))


if __name__ == "__main__":
    main()
