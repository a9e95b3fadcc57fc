"""Inputs in any of their usual forms, as batches with one row for each example, unpadded."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sized
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.utils import data

from .. import _inputs

DECODER = "decoder_", "tgt"  # how the names of a decoder's inputs begin
# Hugging Face's padding masks mark the real positions, and torch's mark the padding.
_MASK = re.compile("(decoder_)?attention_mask|(src_|tgt_)?key_padding_mask")


@dataclass(eq=False)
class Batch:
    """A model's arguments by keyword. The key "" holds a positional one."""

    tensors: dict[str, Tensor]
    options: dict[str, Any]  # arguments without rows, such as flags
    rows: _inputs.Array  # each example's index among all the inputs

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, rows: slice | list[int]) -> "Batch":
        tensors = {key: value[rows] for key, value in self.tensors.items()}
        return Batch(tensors, self.options, self.rows[rows])

    def split(self, size: int) -> list["Batch"]:
        return [self[start : start + size] for start in range(0, len(self), size)]


class Batches(list[Batch]):
    """Inputs that have been checked and loaded already."""


def _tensor(value: Any, name: str, *, inf_ok: bool = False) -> Tensor:
    if _inputs.array(value, name, inf_ok=inf_ok).ndim == 0:
        raise ValueError(f"{name} must have one row for each example, got a single number")
    if isinstance(value, Tensor):
        return value.detach().to_dense()
    # torch takes no objects, no negative strides and no foreign byte order.
    values = np.asarray(_inputs.plain(value, name))
    dtype = float if values.dtype == object else values.dtype.newbyteorder("=")
    return torch.from_numpy(values.astype(dtype, "C"))


def _batch(inputs: Any) -> Batch:
    given = inputs if isinstance(inputs, Mapping) else {"": inputs}
    options = {k: v for k, v in given.items() if k and (v is None or np.isscalar(v))}
    names = {key: f"inputs[{key!r}]" if key else "inputs" for key in given if key not in options}
    if not names:
        raise ValueError("inputs is empty: the mapping holds no tensor")
    tensors = {key: _tensor(given[key], name, inf_ok="mask" in key) for key, name in names.items()}
    lengths = {names[key]: len(value) for key, value in tensors.items()}
    _inputs.same_length(**lengths)
    return Batch(tensors, options, np.arange(max(lengths.values())))


def _looks_like_mask(x: Any, y: Any) -> bool:
    """Whether y has a flag for each position of x, with every row's zeros at the same end."""
    if not (torch.is_tensor(x) and torch.is_tensor(y)) or y.ndim != 2 or y.shape != x.shape[:2]:
        return False
    steps = (y != 0).int().diff()
    flags = y.shape[1] > 1 and ((y == 0) | (y == 1) | y.isinf()).all()
    return bool(flags and ((steps <= 0).all() or (steps >= 0).all()))


def _loader_batch(item: Any) -> Batch:
    if not isinstance(item, list | tuple):
        return _batch(item)
    if len(item) > 2 or (len(item) == 2 and _looks_like_mask(*item)):
        raise ValueError(
            f"inputs yields batches of {len(item)} items, and which are labels and which are the "
            "model's, such as a mask, is unclear; yield x, (x, y), or a dict of the model's "
            "keyword arguments, such as {'input_ids': ..., 'attention_mask': ...}"
        )
    return _batch(item[0])


def _shuffles(loader: data.DataLoader, first: Batch) -> bool:
    """Whether a loader that began with ``first`` would give another order next time."""
    if isinstance(loader.dataset, data.IterableDataset):
        again = next(map(_loader_batch, loader), first)  # a stream may be used up
        return not all(map(torch.equal, first.tensors.values(), again.tensors.values()))
    order = loader.sampler if loader.batch_sampler is None else loader.batch_sampler
    once, twice = np.hstack(list(order)), np.hstack(list(order))
    sampler = getattr(order, "sampler", order)  # a distributed one repeats its shuffled order
    return getattr(sampler, "shuffle", False) is True or not np.array_equal(once, twice)


def _loaded(loader: data.DataLoader) -> Iterator[Batch]:
    streamed = isinstance(loader.dataset, data.IterableDataset)
    if loader.num_workers > 1 and (streamed or not loader.in_order):
        raise ValueError(
            "inputs is a DataLoader whose workers interleave their rows, which would not line up "
            "with their labels; make one with num_workers=0"
        )
    batches = map(_loader_batch, loader)
    if (first := next(batches, None)) is None:
        raise ValueError("inputs is empty: the DataLoader yields no batch")
    if streamed:  # its order can be checked only after a whole pass
        yield from chain([first], batches)
    if _shuffles(loader, first):
        raise ValueError(
            "inputs is a DataLoader that shuffles, so its rows would not line up with their "
            "labels; make one with shuffle=False, and no random sampler or shuffling dataset"
        )
    yield from () if streamed else chain([first], batches)


def stream(inputs: Any, size: int) -> Iterator[Batch]:
    """Checked batches of at most ``size`` rows. A loader's are never joined: widths may differ."""
    if isinstance(inputs, data.DataLoader):
        source: Any = _loaded(inputs)
    else:
        source = inputs if isinstance(inputs, Batches) else [_batch(inputs)]
    start = 0
    for batch in source:
        yield from replace(batch, rows=start + np.arange(len(batch))).split(size)
        start += len(batch)


def load(inputs: Any, size: int, max_rows: int = 2**62) -> Batches:
    """All the batches at once. Too many rows are refused from the length, if there is one."""
    limit = partial(_inputs.rows_within_limit, name="inputs", max_rows=max_rows)
    for part in inputs.values() if isinstance(inputs, Mapping) else [inputs]:
        limit(part)
    if isinstance(inputs, data.DataLoader) and isinstance(inputs.sampler, Sized):
        limit(np.empty((len(inputs.sampler) * (inputs.batch_size is not None), 0)))
    batches = Batches()
    with torch.random.fork_rng([]):  # starting a loader draws a seed
        for batch in stream(inputs, size):
            batches.append(batch)
            limit(np.empty((batch.rows[-1] + 1, 0)))
    return batches


def masks(batch: Batch) -> dict[bool, Tensor]:
    """Which positions are not padding: the input's under False, and a decoder's under True."""
    found = {}
    for name in filter(_MASK.fullmatch, batch.tensors):
        mask = batch.tensors[name]
        marks_padding = "padding" in name or mask.min() < 0  # as one that is added to scores does
        found[name.startswith(DECODER)] = (mask == 0) if marks_padding else (mask != 0)
    if not all(real.any(dim=-1).all() for real in found.values() if real.ndim == 2):
        raise ValueError("inputs has a row that is all padding, so there is nothing to read")
    return found


def require_mask(batch: Batch, pads: Iterable[int | None]) -> None:
    """Refuse tokens that begin or end with a run of a padding token, but have no mask."""
    tokens = batch.tensors.get("input_ids", batch.tensors.get(""))
    if tokens is None or tokens.ndim != 2 or tokens.shape[1] < 3 or masks(batch):
        return
    ends = torch.cat([tokens[:, :2], tokens[:, -2:]])
    if any((ends == pad).all(dim=1).any() for pad in pads if pad is not None):
        raise ValueError("inputs is padded; have the model take an attention_mask, and pass a dict")


def real_positions(batch: Batch) -> Tensor | None:
    """The input's mask. One under another name is refused, as its 1 may mean either thing."""
    known = masks(batch).get(False)
    for name, mask in batch.tensors.items():
        if known is None and name.endswith("mask") and mask.ndim == 2 and mask.min() < mask.max():
            raise ValueError(
                f"inputs[{name!r}] may mark the padding or the real positions; have the model "
                "take it as attention_mask (1 is real) or key_padding_mask (True is padding)"
            )
    return known


def unpadded(batch: Batch, decoder_names: tuple[str, ...] = DECODER) -> list[Batch]:
    """The examples without the padding at either end, in batches of one length, shortest first."""
    kept = {}  # for each tensor that runs along a mask, the positions to keep
    for decoder, real in masks(batch).items():
        inside = (real.cumsum(-1) > 0) & (real.flip(-1).cumsum(-1).flip(-1) > 0)
        for name, value in batch.tensors.items():
            if name.startswith(decoder_names) == decoder and value.shape[:2] == real.shape:
                kept[name] = inside
    if all(map(_MASK.fullmatch, kept)) or all(inside.all() for inside in kept.values()):
        return [batch]
    lengths = torch.stack([inside.sum(dim=1) for inside in kept.values()], dim=1)
    parts = []
    for length in lengths.unique(dim=0):
        rows = (lengths == length).all(dim=1).nonzero()[:, 0].tolist()
        part = batch[rows]
        for name, inside in kept.items():
            part.tensors[name] = part.tensors[name][inside[rows]].unflatten(0, (len(rows), -1))
        parts.append(part)
    return parts
