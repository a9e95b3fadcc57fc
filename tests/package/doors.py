"""Every function that takes noisy labels, as a call on inputs and labels, and data to try it on."""

from functools import partial

import numpy as np
import pytest
from sklearn.datasets import load_diabetes
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.preprocessing import scale

import esd_tutorial as et

X, Y = (part[:150] for part in load_diabetes(return_X_y=True))
X = scale(X)
THIRDS = np.digitize(Y, np.quantile(Y, [1 / 3, 2 / 3]))


def _table(table):
    rows = [(r.at_least, r.estimate, r.outside_span, r.alignment, r.loo_error) for r in table]
    return np.r_[np.ravel(rows), table.label_noise_var, table.baseline_error]


def _difference(X, y, **options):
    found = et.tail_difference(rbf_kernel(X), X @ X.T, y, 3, **options)
    return found.estimate, found.low, found.high


DOORS = {
    "compare_kernels": lambda X, y, **o: _table(et.compare_kernels({"K": rbf_kernel(X)}, y, **o)),
    "compare_features": lambda X, y, **o: _table(et.compare_features({"X": X}, y, **o)),
    "tail_difference": _difference,
    "forecast_error": lambda X, y, **o: et.forecast_error(rbf_kernel(X), y, [100, 300], **o),
    "estimate_noise": lambda X, y, **o: et.estimate_noise(X, y, **o).label_noise_var,
}
at_every_door = pytest.mark.parametrize("door", DOORS.values(), ids=DOORS)
same = partial(np.testing.assert_allclose, rtol=1e-6, atol=1e-9)
