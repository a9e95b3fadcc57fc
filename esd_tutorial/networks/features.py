"""The features that a torch module computes, layer by layer, and their kernels."""

from collections.abc import Callable, Sequence
from typing import Any, Literal

import numpy as np
import torch
from torch import Tensor, nn

from .. import _inputs
from .._inputs import MAX_ROWS, Array
from ._batches import Batch, load, masks, real_positions, require_mask
from ._outputs import Layers, Output, Select, finite
from ._products import inner
from ._reading import Reader, reading

Pool = Literal["mean", "first"] | Callable[[Tensor], Tensor] | None
CHUNK = 256


def _pooled(output: Output, batch: Batch, pool: Pool, axis: int | None) -> Tensor:
    """One layer's features for a batch, without any padding that is left in it."""
    value, real = output
    if callable(pool):
        value = pool(value)
        if not isinstance(value, Tensor) or value.shape[:1] != (len(batch),):
            raise ValueError(f"pool must return a tensor with a row for each of {len(batch)} rows")
    if callable(pool) or value.ndim < 3:
        return value
    if axis is not None:
        value = value.movedim(axis, -1).flatten(1, -2)  # examples, positions, channels
    real = real_positions(batch) if real is None else real
    if real is None or real.all():
        real = value.new_ones(value.shape[:2], dtype=torch.bool)
    if real.shape != value.shape[:2]:
        raise ValueError(f"the mask does not fit {value.shape[1]} positions; pool by a function")
    value = value.index_put((~real,), value.new_zeros(()))
    if pool == "first":
        return value[torch.arange(len(value)), real.int().argmax(dim=1)]
    return value.sum(dim=1) / real.sum(dim=1, keepdim=True) if pool else value


def joined(parts: list[Array], rows: list[Any]) -> Array:
    """A row for each input, in their order. Zeros follow the end of a short text."""
    shape = np.max([part.shape for part in parts], axis=0)[1:]
    features: Any = np.zeros((sum(map(len, rows)), *shape), parts[0].dtype)
    for part, index in zip(parts, rows, strict=True):
        features[index, *map(slice, part.shape[1:])] = part
    return features.reshape(len(features), -1)


@torch.no_grad()
def read_layers(
    reader: Reader, inputs: Any, layer: str | Sequence[str], pool: Pool, select: Select, size: int
) -> dict[str, Array]:
    """Each layer's features, by name."""
    if not callable(pool):
        _inputs.choice(pool, "pool", (None, "mean", "first"))
    names = list(layer) if isinstance(layer, list | tuple) else [layer]
    for name in names or [names]:
        if not isinstance(name, str) or name not in reader.layers:
            valid = [name for name, _ in reader.model.named_modules()]
            raise ValueError(f"layer {name!r} matches no module; the names are {valid}")
    parts: dict[Any, list[Array]] = {name: [] for name in names}
    pads = {vars(module).get("padding_idx") for module in reader.model.modules()}
    layers, rows, axes = None, [], {}
    for batch in reader.batches(inputs, size):
        layers = layers or Layers(reader, list(parts), select, batch)
        rows.append(batch.rows)
        for name, found in layers(batch).items():
            if isinstance(pool, str) and found.value.ndim > 2 and name not in axes:
                axes[name] = layers.channel_axis(name, batch)
            if pool == "mean" and found.value.ndim > 2:  # or padding would be averaged in
                require_mask(batch, pads)
            value = _pooled(found, batch, pool, axes.get(name))
            value = value.to(torch.promote_types(value.dtype, reader.least))
            parts[name].append(value.numpy(force=True))
            if value.shape[1:] != parts[name][0].shape[1:] and not masks(batch):
                raise ValueError(f"layer {name!r} has a different size in each batch; pass pool=")
    return {name: finite(joined(parts[name], rows), f"layer {name!r}") for name in parts}


def layer_features(
    model: nn.Module,
    inputs: Any,
    layer: str | Sequence[str],
    *,
    pool: Pool = None,
    output: Select = None,
    chunk_size: int = CHUNK,
) -> Any:
    """A layer's outputs h(x), one row for each input: the features of Proposition 13.1.

    The model is read in eval mode, without mixed precision, and is left as it was. A batch norm
    that is in training mode, and has seen too few batches to forget its placeholder statistics,
    takes them from ``inputs``. The result has the model's dtype, and at least float32, so that
    ``from_features`` can judge its round-off.

    Parameters
    ----------
    model : torch.nn.Module
    inputs : array, tensor, mapping or DataLoader
        One row for each example. A mapping, such as a tokenizer's output, is passed as keyword
        arguments, without any labels that the model does not ask for. A loader yields x or
        (x, y), where x is a tensor or a mapping, and must keep one order. With an
        ``attention_mask`` or a ``src_key_padding_mask``, each text is read without its padding,
        unless the model takes only one length.
    layer : str or list of str
        Names from ``model.named_modules()``: "0", "1", ... in a ``Sequential``, and "" for the
        whole model. A list gives a dict, from one forward pass. Of a tuple the first item is read.
    pool : {"mean", "first"} or function, optional
        Reduce over the real tokens or positions, keeping the channels. A function gets the layer's
        tensor with the examples first. The default flattens, with zeros after a short text's end.
    output : function, optional
        Takes the tensor out of what the model returns. A mapping is otherwise read through its
        ``logits`` or its ``last_hidden_state``.
    chunk_size : int
        The most inputs in one forward pass.

    Examples
    --------
    >>> from torch import nn
    >>> from esd_tutorial import networks
    >>> model = nn.Sequential(nn.Linear(3, 8), nn.ReLU(), nn.Linear(8, 1))
    >>> networks.layer_features(model, np.ones((5, 3)), "1").shape
    (5, 8)
    >>> sequences = np.ones((5, 20, 3))
    >>> found = networks.layer_features(model, sequences, ["1", "2"], pool="mean")
    >>> {name: features.shape for name, features in found.items()}
    {'1': (5, 8), '2': (5, 1)}
    """
    size = _inputs.integer(chunk_size, "chunk_size")
    with reading(model) as reader:
        found = read_layers(reader, inputs, layer, pool, output, size)
    return found[layer] if isinstance(layer, str) else found


def feature_kernel(
    model: nn.Module,
    inputs: Any,
    layer: str | Sequence[str],
    *,
    pool: Pool = None,
    output: Select = None,
    chunk_size: int = CHUNK,
    max_rows: int = MAX_ROWS,
) -> Any:
    """The n x n inner products of :func:`layer_features`: the kernel of Proposition 13.1.

    For an ESD alone, pass the features to :func:`esd_tutorial.from_features` instead, which
    needs less memory. A list of layers gives a dict, ready for ``compare_kernels``.

    Examples
    --------
    >>> from torch import nn
    >>> from esd_tutorial import networks
    >>> networks.feature_kernel(nn.Sequential(nn.ReLU()), [[1.0, -1.0], [2.0, 3.0]], "0")
    array([[ 1.,  2.],
           [ 2., 13.]])
    """
    size = _inputs.integer(chunk_size, "chunk_size")
    with reading(model) as reader:
        found = read_layers(reader, load(inputs, size, max_rows), layer, pool, output, size)
    tensors = {name: torch.as_tensor(F, device=reader.device) for name, F in found.items()}
    kernels = {name: inner(F, F).cpu().numpy() for name, F in tensors.items()}
    return kernels[layer] if isinstance(layer, str) else kernels
