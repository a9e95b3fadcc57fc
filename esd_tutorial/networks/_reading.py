"""Run a model in eval mode and full precision, and leave it and torch's settings as they were."""

import inspect
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.modules.batchnorm import _BatchNorm
from torch.overrides import TorchFunctionMode
from torch.utils.checkpoint import CheckpointFunction

from ._batches import DECODER, Batch, load, require_mask, stream, unpadded


class _FullPrecision(TorchFunctionMode):
    """Overrules a model that turns autocast on, or names a narrow dtype, in its own code."""

    def __init__(self, least: torch.dtype, device: str) -> None:
        self.least, self.device = least, device

    def _widened(self, item: Any) -> Any:
        floating = isinstance(item, torch.dtype) and item.is_floating_point
        return self.least if floating and item.itemsize < self.least.itemsize else item

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if func in (Tensor.half, Tensor.bfloat16, Tensor.float):
            return args[0].to(self.least)
        torch.set_autocast_enabled(self.device, False)
        options = {key: self._widened(item) for key, item in (kwargs or {}).items()}
        return func(*map(self._widened, args), **options)


def unsettled(norm: Any) -> bool:
    """Whether over 1% of a batch norm's running statistics is still the placeholder 0 or 1."""
    count = int(norm.num_batches_tracked)  # old files of trained weights do not keep it
    return (1 - (norm.momentum or 1)) ** count > 0.01 if count else not norm.running_mean.any()


class Reader:
    """Calls a model on a batch, with each tensor on the right device and of the right dtype."""

    def __init__(self, model: nn.Module, least: torch.dtype) -> None:
        if not isinstance(model, nn.Module):
            raise TypeError(f"model must be a torch.nn.Module, got {type(model).__name__}")
        # These wrappers only change how a model runs. Its layers answer to either set of names.
        self.layers = dict(model.named_modules(remove_duplicate=False))
        parallel = nn.DataParallel | nn.parallel.DistributedDataParallel
        while isinstance(model, parallel) or hasattr(model, "_orig_mod"):  # from torch.compile
            model = model.get_submodule("module" if isinstance(model, parallel) else "_orig_mod")
            self.layers |= dict(model.named_modules(remove_duplicate=False))
        self.model, self.least = model, least
        floats = [t for t in (*model.parameters(), *model.buffers()) if t.is_floating_point()]
        self.device = floats[0].device if floats else torch.device("cpu")
        self.dtype = floats[0].dtype if floats else None
        takes: Any = ()
        with suppress(ValueError):  # TorchScript has no Python signature
            takes = inspect.signature(model.forward).parameters
        self.ignored = {"label", "labels", "target", "targets", "y"}.difference(takes)
        self.decoder_names = (*DECODER, "labels") if "decoder_input_ids" in takes else DECODER
        self.norms = {name: m for name, m in model.named_modules() if isinstance(m, _BatchNorm)}
        for name, norm in self.norms.items():
            if norm.running_mean is None:
                raise ValueError(
                    f"model's batch norm {name!r} keeps no running statistics, so one input's "
                    "output depends on the others; build it with track_running_stats=True"
                )
        # These take their statistics from the inputs. In eval mode, the stored ones are meant.
        self.refitted = [name for name, m in self.norms.items() if m.training and unsettled(m)]

    def _moved(self, name: str, value: Tensor) -> Tensor:
        """Floats take the model's dtype. So does a lone array of integers."""
        if name and not value.is_floating_point():
            return value.to(self.device)
        dtype = self.dtype or (value.dtype if value.is_floating_point() else torch.float64)
        return value.to(self.device, torch.promote_types(dtype, self.least))

    def _runs(self, batch: Batch) -> bool:
        with suppress(Exception), torch.no_grad():
            self(batch[:2])
            return True
        return False

    def _prepared(self, batch: Batch) -> Batch:
        """Only the model knows whether a lone array of integers holds numbers or indices."""
        moved = replace(batch, tensors={k: self._moved(k, v) for k, v in batch.tensors.items()})
        lone = batch.tensors.get("")
        if lone is None or lone.is_floating_point() or self._runs(moved):
            return moved
        return replace(batch, tensors={"": lone.to(self.device, torch.long)})

    def batches(self, inputs: Any, size: int) -> Iterator[Batch]:
        """The inputs as the model takes them: unpadded, unless it needs one fixed length."""
        if self.refitted:
            inputs, seen = load(inputs, size), 0
            for batch in [batch for batch in inputs if len(batch) > 1] or inputs:
                seen, prepared = seen + len(batch), self._prepared(batch)
                with ExitStack() as stack, torch.no_grad():
                    for name in self.refitted:  # this momentum gives the mean over all rows
                        _set(stack, self.norms[name], "training", True)
                        _set(stack, self.norms[name], "momentum", len(batch) / seen)
                    self(prepared)
        config = getattr(self.model, "config", None)  # GPT-2 and Llama pad with the end token
        ids: Any = [getattr(config, f"{kind}_token_id", None) for kind in ("pad", "eos")]
        pads = np.hstack(ids)
        for batch in map(self._prepared, stream(inputs, size)):
            require_mask(batch, pads)
            parts = unpadded(batch, self.decoder_names)
            yield from parts if parts == [batch] or self._runs(parts[0]) else [batch]

    def __call__(self, batch: Batch) -> Any:
        # Copies, since a model may work in place.
        named = {k: v.clone() for k, v in batch.tensors.items() if k not in self.ignored}
        positional = [named.pop("")] if "" in named else []
        with _FullPrecision(self.least, self.device.type):
            return self.model(*positional, **named, **batch.options)


def _set(stack: ExitStack, owner: Any, name: str, value: Any) -> None:
    if getattr(owner, name) != value:
        stack.callback(setattr, owner, name, getattr(owner, name))
        setattr(owner, name, value)


def _plain_settings(stack: ExitStack, reader: Reader) -> None:
    """Switch off, until the stack unwinds, all that trades precision or visibility for speed."""
    gpus = {weight.device for weight in reader.model.parameters() if weight.is_cuda}
    stack.enter_context(torch.random.fork_rng(gpus))  # some layers draw noise even in eval mode
    stack.enter_context(torch.inference_mode(False))
    stack.enter_context(torch.autocast(reader.device.type, enabled=False))
    if "torch._dynamo" in sys.modules:  # or else nothing has been compiled
        stack.enter_context(torch.compiler.set_stance("force_eager"))
    stack.callback(delattr, CheckpointFunction, "apply")  # a reentrant checkpoint hides its graph
    CheckpointFunction.apply = lambda run, _, *arguments: run(*arguments)  # type: ignore[method-assign]
    backends: Any = torch.backends
    stack.callback(backends.mha.set_fastpath_enabled, backends.mha.get_fastpath_enabled())
    backends.mha.set_fastpath_enabled(False)  # it passes nested tensors between layers
    _set(stack, backends.cudnn, "enabled", False)  # it rounds, and its eval RNNs have no gradient
    mkldnn = backends.mkldnn
    for kind in backends.cuda.matmul, mkldnn.matmul, mkldnn.conv, mkldnn.rnn:
        if (rounding := kind.fp32_precision) in ("tf32", "bf16"):
            inherited = rounding == backends.fp32_precision
            stack.callback(setattr, kind, "fp32_precision", "none" if inherited else rounding)
            kind.fp32_precision = "ieee"
    stack.callback(torch.set_default_dtype, torch.get_default_dtype())
    torch.set_default_dtype(torch.promote_types(torch.get_default_dtype(), reader.least))


def _stand_ins(stack: ExitStack, model: nn.Module, least: torch.dtype) -> None:
    """Until the stack unwinds, eval mode, and copies of what is too narrow or may be written."""

    @cache  # so that tied weights stay tied
    def stand_in(value: Tensor, written: bool) -> Tensor:
        narrow = value.is_floating_point() and value.itemsize < least.itemsize
        if not (narrow or written):
            return value
        copy = value.detach().to(least if narrow else value.dtype, copy=True)
        return nn.Parameter(copy, value.requires_grad) if isinstance(value, nn.Parameter) else copy

    module: Any
    for module in model.modules():
        stack.callback(vars(module).update, dict(vars(module)))  # caches and hidden states
        _set(stack, module, "training", False)
        if isinstance(module, nn.Embedding | nn.EmbeddingBag):
            module.sparse = False
        rescales = bool(getattr(module, "max_norm", None))  # as such an embedding does to itself
        for store, written in (module._parameters, rescales), (module._buffers, True):
            for name, value in store.items():
                if value is not None and not nn.parameter.is_lazy(value):
                    stack.callback(store.__setitem__, name, value)
                    store[name] = stand_in(value, written)


@contextmanager
def reading(model: nn.Module, least: torch.dtype = torch.float32) -> Iterator[Reader]:
    """A reader that computes at least as precisely as ``least``."""
    reader = Reader(model, least)
    with ExitStack() as stack:
        _plain_settings(stack, reader)
        _stand_ins(stack, reader.model, least)
        yield reader
