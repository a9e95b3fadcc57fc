"""The one door by which noisy labels come in: tell their kind, merge copies, subtract the mean."""

import re
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from . import _copies, _geometry, _inputs
from ._inputs import Array


class Labels(NamedTuple):
    """Centred ``values``, a column for each output, at the ``rows`` kept of the ``given`` ones."""

    values: Array
    rows: Array
    given: int

    def select(self, given: Any, title: str, gram: bool, max_rows: int) -> Array:
        """A Gram matrix or a table of features, checked, and cut down to these labels' rows."""
        matrix = (_inputs.gram if gram else _inputs.table)(given, title, max_rows)
        if len(self.rows) == self.given:
            return matrix
        return matrix[np.ix_(self.rows, self.rows)] if gram else matrix[self.rows]


def _one_hot(y: Any, name: str) -> Array:
    kind = str(getattr(y, "dtype", getattr(y, "type", ""))).lower()
    declared = kind.startswith(("<u", "categor", "dictionary"))  # text from a file is neither
    if hasattr(y, "to_pylist"):  # pyarrow, whose own conversion can give a null a class
        y = (y.column(0) if hasattr(y, "column") else y).to_pylist()
    given = np.asarray(y, dtype=object).ravel()
    missing = np.ravel(y.isna()) if hasattr(y, "isna") else [x is None or x != x for x in given]
    if np.any(missing):
        raise ValueError(f"{name} has no class at index {np.argmax(missing)}; drop those rows")
    classes, index = np.unique(given.astype(str), return_inverse=True)
    words = [str(c) for c in classes if not re.fullmatch(r"[-+\d.,e ]*\d[. ]*", c)]
    if 0 < len(words) < len(classes) / 4:
        raise ValueError(
            f"{name} holds numbers, except for {words[:5]}. For quantities, drop or mend those "
            f"rows and use {name}.astype(float). For classes, put a word before every value"
        )
    figures = [str(c) for c in classes if re.match(r"\W*\d", c)]
    if len(figures) > max(20, len(classes) / 2) and not declared:
        raise ValueError(
            f"{name} holds text that looks like quantities, such as {figures[:3]}. Convert it to "
            f"floats, or pass np.asarray({name}, str) for classes"
        )
    if not 2 <= len(classes) <= len(given) / 2:
        raise ValueError(
            f"{name} must hold only numbers, or two or more classes that repeat; its {len(given)} "
            f"rows have {len(classes)} different values. For numbers, use {name}.astype(float)"
        )
    return np.equal.outer(index, np.arange(len(classes))).astype(float)


def _could_be_classes(integers: Array) -> bool:
    """Whether they repeat a list of values, or count up from near zero.

    With two values it makes no difference: both readings give the same problem.
    """
    values, counts = np.unique(integers, return_counts=True)
    listed = len(values) <= min(100, len(integers) / 2) or np.mean(counts == 1) < 0.05
    numbered = 0 <= values[0] < 10 and values[-1] < 2 * len(values) and len(values) < len(integers)
    return len(values) > 2 and bool(listed or numbered)


def encode(y: Any, name: str = "y") -> Array:
    """Labels as an (n, m) matrix. Text and categories become centred one-hot columns."""
    if _inputs.holds_classes(y):
        columns = _one_hot(y, name)
        return columns - columns.mean(axis=0)
    numbers = _inputs.outputs(y, name)
    if numbers.ndim == 1 and _inputs.holds_integers(y) and _could_be_classes(numbers):
        raise ValueError(
            f"{name} holds integers that could be classes or quantities. Say which: pass "
            f"np.asarray({name}, str) for classes, or np.asarray({name}, float) for quantities"
        )
    return numbers.reshape(len(numbers), -1)


def read(y: Any, views: Iterable[_geometry.Inputs], keep_repeats: bool, name: str = "y") -> Labels:
    """The labels, ready for use. Each of ``views`` shows their inputs as one kernel sees them."""
    values = encode(y, name)
    if not np.ptp(values, axis=0).any():
        raise ValueError(f"{name} is constant; if the rows are sorted by label, shuffle them first")
    rows = np.arange(len(values)) if keep_repeats else _copies.originals(values, views)
    kept = values[rows]
    return Labels(kept - kept.mean(axis=0), rows, len(values))


def read_beside(
    matrices: dict[str, Any], y: Any, keep_repeats: bool, max_rows: int, *, gram: bool
) -> Labels:
    """:func:`read`, beside titled Gram matrices or features, which are all checked first."""
    check = _inputs.gram if gram else _inputs.table
    for title, given in matrices.items():
        _inputs.same_length(**{title: len(check(given, title, max_rows))}, y=len(encode(y)))
    _inputs.same_index(**matrices, y=y)
    view = _geometry.of_gram if gram else _geometry.of_rows
    return read(y, map(view, matrices.values()), keep_repeats)
