"""Follow the ESD of a network's kernel from inside any training loop."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import nn

from .. import _geometry, _inputs, _labels
from .._inputs import MAX_ROWS, Array
from ..compare import score
from ..reduction import from_features, from_gram
from ._batches import Batch, Batches, load, unpadded
from ._outputs import Select
from ._reading import Reader, reading, unsettled
from .features import CHUNK, Pool, joined, read_layers
from .ntk import BATCH, tangent_kernel


def _table(batch: Batch) -> Array:
    tensors = [t for name, t in batch.tensors.items() if "mask" not in name]
    return np.hstack([t.cpu().double().reshape(len(t), -1).numpy() for t in tensors])


def _views(batches: Batches) -> Iterator[_geometry.Inputs]:
    """The inputs as a table, in which copies can be found however they were padded."""
    parts = [part for batch in batches for part in unpadded(batch)]
    yield _geometry.of_rows(joined(list(map(_table, parts)), [part.rows for part in parts]))


def _path(field: str, description: str) -> Any:
    """A property that gives one value for each reading, in a dict by layer if there are several."""

    def read(tracker: "ESDTracker") -> Any:
        paths = tracker._paths(field)
        return paths if isinstance(tracker._layer, list | tuple) else paths.popitem()[1]

    return property(read, doc=description)


class ESDTracker:
    """The pathwise ESD of Definition 9.2: read now, and at every ``every``-th :meth:`step`.

    Training goes exactly as it would without the tracker. A layer is read in float64, on copies
    of the weights, if the model can run that way, so round-off is not taken for learning. Nor
    is the drift of running statistics: a batch norm takes its own from ``inputs`` at each reading,
    unless it is already trained and in eval mode when the tracker is made.

    Parameters
    ----------
    model : torch.nn.Module
    inputs : array, tensor, mapping or DataLoader with n rows
        As in :func:`layer_features`; a loader is read once, now. Use inputs that the model is
        **not** trained on. On training data the kernel has seen the noise, and the ESD falls
        even when there is nothing to learn.
    target : array of shape (n,) or (n, m), optional
        The noiseless function values, or clean class names, which give the exact ESD.
    labels : array of shape (n,) or (n, m), optional
        Noisy labels instead, read as in ``compare_kernels``. They give an estimate and an interval
        (Theorem 11.4). Pass ``target`` or ``labels``.
    label_noise_var : float
        The noise variance of one label. With ``target``, it is the level at which to read the ESD.
        With ``labels``, a value that they contradict is refused. It may then be left out, and the
        only path is ``at_least``.
    layer : str or list of str, optional
        Follow the features of this layer. The default follows the empirical NTK. With a list,
        ``esd`` and the other paths are dicts by layer, from one forward pass at each reading.
    pool, output
        As in :func:`layer_features`. ``pool`` needs a ``layer``.
    every : int
    confidence, noise_dof
        For the intervals, as in ``compare_kernels``. Each holds at its own step, not for the
        whole path at once.
    keep_repeats : bool
        As in ``compare_kernels``.
    max_rows : int
        Refuse more inputs than this, unless the layer has no more features than this.

    Examples
    --------
    >>> import torch
    >>> from esd_tutorial import networks
    >>> X, held_out = torch.randn(2, 100, 3)
    >>> model = torch.nn.Sequential(torch.nn.Linear(3, 16), torch.nn.Tanh(), torch.nn.Linear(16, 1))
    >>> optimiser = torch.optim.SGD(model.parameters(), lr=0.1)
    >>> tracker = networks.ESDTracker(model, held_out, target=held_out[:, 0], label_noise_var=0.1)
    >>> for _ in range(20):
    ...     optimiser.zero_grad()
    ...     ((model(X) - X[:, :1]) ** 2).mean().backward()
    ...     optimiser.step()
    ...     tracker.step()
    >>> tracker.steps
    array([ 0, 10, 20])
    >>> list(tracker.history[-1])
    ['step', 'layer', 'esd', 'low', 'high', 'at_least', 'outside_span']
    >>> ax = tracker.plot()
    """

    _setting: Mapping[str, Any] = {}  # a stored tracker or state need not have these entries

    def __init__(
        self,
        model: nn.Module,
        inputs: Any,
        *,
        target: ArrayLike | None = None,
        labels: ArrayLike | None = None,
        label_noise_var: float | None = None,
        layer: str | Sequence[str] | None = None,
        pool: Pool = None,
        output: Select = None,
        every: int = 10,
        confidence: float = 0.95,
        noise_dof: float | None = None,
        keep_repeats: bool = False,
        max_rows: int = MAX_ROWS,
    ) -> None:
        if (target is None) == (labels is None):
            raise ValueError("pass either target= (noiseless values) or labels= (noisy ones)")
        if label_noise_var is not None:
            label_noise_var = _inputs.number(label_noise_var, "label_noise_var")
        elif labels is None:
            raise TypeError("target= needs label_noise_var, the level at which to read the ESD")
        if noise_dof is not None and labels is None:
            raise ValueError("noise_dof is for labels=; a clean target= gives the exact ESD")
        if pool is not None and layer is None:
            raise ValueError("pool needs layer=; for the NTK, pool the model's result in output=")
        self._every = _inputs.integer(every, "every")
        self._bounds: Any = dict(confidence=confidence, noise_dof=noise_dof, max_rows=max_rows)
        self._model: Any = model
        self._layer, self._pool, self._output = layer, pool, output
        self._noise, self._max_rows = label_noise_var, max_rows
        norms = Reader(model, torch.float32).norms.items()
        self._batch_norms = [name for name, norm in norms if norm.training or unsettled(norm)]

        name, given = ("target", target) if labels is None else ("labels", labels)
        _inputs.same_index(inputs=inputs, **{name: given})
        self._inputs = load(inputs, BATCH, max_rows) if layer is None else load(inputs, BATCH)
        self._values = _labels.encode(given, name).copy()
        _inputs.same_length(inputs=sum(map(len, self._inputs)), **{name: len(self._values)})
        if layer is not None and len(self._values) > _inputs.integer(max_rows, "max_rows"):
            for key, F in self._matrices(Batches([self._inputs[0][:2]]), torch.float32).items():
                whole = np.broadcast_to(F[0], (len(self._values), F.shape[1]))
                _inputs.table(whole, f"layer {key!r}", max_rows)  # refuse from the first rows
        ends = unpadded(self._inputs[0][:1])[0], unpadded(self._inputs[-1][-1:])[0]
        sums = [float(np.abs(_table(end)).sum()) for end in ends]  # to recognise them on resuming
        self._setting = {"input_sums": sums, "pool": "a function" if callable(pool) else pool}
        views = _views(self._inputs)
        self._labels = None if labels is None else _labels.read(labels, views, keep_repeats, name)
        self._calls, self._history = 0, self._read(0)

    def _matrices(self, inputs: Batches, least: torch.dtype) -> dict[str, Array]:
        """The NTK's Gram matrix, or each layer's features."""
        with reading(self._model, least) as reader:
            reader.refitted = self._batch_norms
            if self._layer is None:
                return {"NTK": tangent_kernel(reader, inputs, self._output, None)}
            return read_layers(reader, inputs, self._layer, self._pool, self._output, CHUNK)

    def _rows(self, matrices: dict[str, Array]) -> Iterator[dict[str, Any]]:
        gram = self._layer is None
        if self._labels is None:
            reduce: Any = from_gram if gram else from_features
            for matrix in matrices.values():
                model = reduce(matrix, self._values, self._noise, max_rows=self._max_rows)
                low, high = model.esd_range()
                found = dict(esd=low if low == high else np.nan, low=low, high=high)
                yield found | dict(at_least=low, outside_span=model.outside_span)
            return
        table = score(matrices, self._labels, self._noise, gram=gram, **self._bounds)
        for row in table:
            found = dict(at_least=row.at_least, loo_error=float(row.loo_error * table.outputs))
            if self._noise is not None:
                found |= dict(esd=row.estimate or np.nan, low=row.low, high=row.high)
                found |= dict(outside_span=float(row.outside_span * table.outputs))
            yield found

    def _read(self, step: int) -> list[dict[str, Any]]:
        least = torch.float32 if self._layer is None else torch.float64
        try:
            matrices = self._matrices(self._inputs, least)
        except Exception:  # any fault but the dtype's comes up again
            matrices = self._matrices(self._inputs, torch.float32)
        rows = zip(matrices, self._rows(matrices), strict=True)
        return [dict(step=step, layer=str(name), **row) for name, row in rows]

    def step(self) -> None:
        """Count one training step, and read the ESD if it is due."""
        if self._model is None:
            raise RuntimeError(
                "this tracker is a copy, and watches no model; make a new ESDTracker on the "
                "restored model, and call its load_state_dict(old.state_dict())"
            )
        self._calls += 1
        if self._calls % self._every == 0:
            self._history += self._read(self._calls)

    def __getstate__(self) -> dict[str, Any]:
        """A pickled or copied tracker keeps its history, and never watches a stale model."""
        return vars(self) | dict.fromkeys(["_model", "_inputs", "_pool", "_output"])

    def state_dict(self) -> dict[str, Any]:
        """The history and the step count, as plain Python values. Save it with the model's."""
        reads = dict(layer=list(self._paths("step")), rows=len(self._values), noise=self._noise)
        return {
            "step": self._calls,
            "history": self.history,
            "reads": reads | {"noisy": self._labels is not None},
            "first_values": self._values.ravel()[:100].tolist(),
            "batch_norms": list(self._batch_norms),
            **self._setting,
        }

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """Go on from a :meth:`state_dict`. One whose tracker read something else is refused."""
        own = self.state_dict()
        state = {**self._setting, **state} if isinstance(state, Mapping) else {}
        if not own.keys() <= state.keys():
            remedy = "save tracker.state_dict() in the checkpoint, and pass that entry alone"
            raise ValueError(f"state is not a tracker's state_dict(); {remedy}")
        if state["reads"] != own["reads"]:
            raise ValueError(f"state is of a tracker of {state['reads']}, not {own['reads']}")
        if state["pool"] != own["pool"]:
            raise ValueError(f"state is of a tracker with pool {state['pool']}, not {own['pool']}")
        for key, what in ("first_values", "labels"), ("input_sums", "inputs"):
            if not np.allclose(state[key], own[key], 1e-3, 1e-6):
                raise ValueError(f"state is of a tracker with other {what}; use the same rows")
        self._calls, self._batch_norms = state["step"], list(state["batch_norms"])
        self._history = [dict(row) for row in state["history"]]

    @property
    def history(self) -> list[dict[str, Any]]:
        """A row for each reading and layer, for ``pandas.DataFrame`` or a logger.

        It holds ``step``, ``layer`` (or "NTK") and the paths below. With ``labels`` it also has
        ridge's ``loo_error``, which like ``outside_span`` is summed over the outputs.
        """
        return [dict(row) for row in self._history]

    def _paths(self, field: str) -> dict[str, Array]:
        if field not in self._history[0]:
            raise ValueError(f"{field} needs label_noise_var; without it, read at_least")
        paths: dict[str, list[Any]] = {}
        for row in self._history:
            paths.setdefault(row["layer"], []).append(row[field])
        return {name: np.array(path) for name, path in paths.items()}

    @property
    def steps(self) -> Array:
        """The step of each reading."""
        return self._paths("step").popitem()[1]

    esd = _path("esd", "The ESD or its estimate. It is NaN where round-off leaves only a range.")
    low = _path("low", "The lower end of each interval. With ``target``, normally the ESD itself.")
    high = _path("high", "The upper end of each interval.")
    at_least = _path("at_least", "Theorem 11.4's lower bound. Its fall does not prove the ESD's.")
    outside_span = _path("outside_span", "The target's energy in the kernel's null space.")

    def _shown(self) -> tuple[str, list[dict[str, Array]]]:
        """What the path is called, and its middle, lower and upper values."""
        if self._noise is None:
            return "lower bound on the ESD", [self._paths("at_least")] * 3
        what = "ESD" if self._labels is None else "estimated ESD"
        return what, [self._paths(field) for field in ("esd", "low", "high")]

    def plot(self, *, ax: Any = None, **style: Any) -> Any:
        """Draw each path and any intervals, and return the axes. ``style`` goes to the lines."""
        from .. import plots

        what, (esd, low, high) = self._shown()
        for name in esd:
            label = {"label": f"layer {name!r}"} if len(esd) > 1 else {}
            ax = plots.band(self.steps, low[name], low[name], high[name], ax=ax, **label | style)
            ax.lines[-1].set_ydata(esd[name])  # which may have gaps
        ax.set(xlabel="training step", ylabel=what)
        if len(esd) > 1:
            ax.legend()
        return ax

    def __repr__(self) -> str:
        what, (esd, _, _) = self._shown()
        paths = (
            f"{name if self._layer is None else f'layer {name!r}'}, {what} from {path[0]:.0f} at "
            f"step 0 to {path[-1]:.0f} at step {self.steps[-1]}"
            for name, path in esd.items()
        )
        return "ESDTracker(" + ";\n           ".join(paths) + ")"
