"""Export to ONNX: one file with the network, the observation's layout and test vectors."""

import contextlib
import logging
import os
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from bhabhi_env import Bot, __version__, encode
from bhabhi_env._base.arrays import Array
from bhabhi_env._base.errors import BhabhiError, require
from bhabhi_env._base.files import write_atomically
from bhabhi_env._bots.onnx import INPUTS, LOGITS, VALUE, OnnxBot
from bhabhi_env._bots.policy import NetworkBot, softmax
from bhabhi_env._evaluation.outputs import checked_output
from bhabhi_env._kernels.bits import MOVES
from bhabhi_env._networks.suits import ILLEGAL, Network
from bhabhi_training._export import metadata
from bhabhi_training._models.module_bot import INPUT_TYPES, ModuleBot, frozen_copy
from bhabhi_training._models.suits import TORCH
from bhabhi_training._models.tensor_features import features

OPSET = 18
_IR_VERSION = 8  # the oldest that has this opset, so that the most runtimes read the file
_TOLERANCE = 1e-3  # in a probability or a value, between the module and its export


def export_onnx(module: nn.Module, path: str | os.PathLike[str]) -> None:
    """Write a module that maps batches of `(observation, mask)` to logits as one ONNX file.

    It may also return `(logits, value)`. It is given float32 tensors; if it raises on those, a
    bool mask or an int64 observation. The export applies the mask whether or not the module does.
    A copy is exported, in evaluation mode, and checked against the module before it is written.
    `load_bot(path)` plays the file.
    """
    if not isinstance(module, nn.Module):
        raise BhabhiError(
            f"export_onnx takes a torch module, not {type(module).__name__}. For a checkpoint or "
            "a saved Stable-Baselines3 model, use `bhabhi export BOT --format onnx`"
        )
    _export(module, checked_output(path, overwrite=True), type(module).__name__)


def export_bot(bot: Bot, path: str | os.PathLike[str]) -> None:
    """Export a network from the trainer or from Stable-Baselines3, with its value."""
    path = checked_output(path, overwrite=True)
    if isinstance(bot, OnnxBot):
        write_atomically(path, bot.contents)
    elif isinstance(bot, NetworkBot):
        _export(_TrainedNetwork(bot.network), path, bot.name)
    elif isinstance(bot, ModuleBot):
        _export(_BotModule(bot), path, bot.name)
    else:
        raise BhabhiError(
            f"{bot.name} cannot be exported to ONNX: only a network can, without search. For your "
            "own torch module, call bhabhi_training.export_onnx; `bhabhi serve` runs any bot"
        )


def _export(module: nn.Module, path: Path, name: str) -> None:
    for library in ("onnx", "onnxscript", "onnxruntime"):
        require(library, "onnx")
    views = metadata.vector_views()
    observations, masks = (np.stack(parts) for parts in zip(*map(encode, views), strict=True))
    inputs = torch.tensor(observations).float(), torch.tensor(masks).float()
    graph, outputs = _fitted(frozen_copy(module, name).cpu().float(), inputs, name)
    model = _converted(graph, inputs, [LOGITS, VALUE][: len(outputs)], name)
    for key, value in metadata.describe(views, *outputs).items():
        model.metadata_props.add(key=key, value=value)
    contents = model.SerializeToString()
    _check(OnnxBot(contents, f"the export of {name}"), observations, masks, outputs)
    write_atomically(path, contents)


class _TrainedNetwork(nn.Module):
    def __init__(self, network: Network) -> None:
        super().__init__()
        self.names = list(network.weights)
        self.tensors = nn.ParameterList(torch.as_tensor(w) for w in network.weights.values())

    def forward(self, observations: Tensor, masks: Tensor) -> tuple[Tensor, Tensor]:
        network = Network(dict(zip(self.names, self.tensors, strict=True)), TORCH)
        return network(features(observations), masks)


class _BotModule(nn.Module):
    def __init__(self, bot: ModuleBot) -> None:
        super().__init__()
        self.module, self.bot = bot.module, bot

    def forward(self, observations: Tensor, masks: Tensor) -> Tensor | tuple[Tensor, Tensor]:
        logits, values = self.bot._outputs(observations, masks)
        return logits if values is None else (logits, values)


class _Graph(nn.Module):
    """A module behind the inputs and outputs that every export has."""

    def __init__(self, module: nn.Module, types: tuple[torch.dtype, torch.dtype]) -> None:
        super().__init__()
        self.module, self.types = module, types

    def forward(self, observation: Tensor, mask: Tensor) -> tuple[Tensor, ...]:
        outputs = self.module(observation.to(self.types[0]), mask.to(self.types[1]))
        logits, *rest = outputs if isinstance(outputs, tuple | list) else [outputs]
        if not isinstance(logits, Tensor) or logits.shape != mask.shape:
            found = tuple(logits.shape) if isinstance(logits, Tensor) else type(logits).__name__
            raise BhabhiError(f"it must return logits of shape (batch, {MOVES}), not {found}")
        # A legal move outranks an illegal one, however low the module rates it.
        masked = torch.where(mask > 0, logits.float().clamp(min=ILLEGAL / 2), ILLEGAL)
        if rest and isinstance(rest[0], Tensor) and rest[0].shape[1:] in ((), (1,)):
            return masked, rest[0].float().reshape(-1)
        return (masked,)


def _fitted(
    module: nn.Module, inputs: tuple[Tensor, Tensor], name: str
) -> tuple[_Graph, list[Array]]:
    """The module with the first input types that it takes, and its outputs for `inputs`."""
    errors = []
    for types in INPUT_TYPES:
        graph = _Graph(module, types).eval()
        try:
            with torch.no_grad():
                outputs = [output.numpy() for output in graph(*(x.clone() for x in inputs))]
        except BhabhiError as error:
            raise BhabhiError(f"cannot export {name}: {error}") from None
        except Exception as error:
            errors.append(error)
            continue
        if not all(np.isfinite(output).all() for output in outputs):
            raise BhabhiError(f"cannot export {name}: some of its outputs are not finite")
        return graph, outputs
    shapes = " and ".join(f"(batch, {width})" for width in INPUTS.values())
    raise BhabhiError(
        f"cannot export {name}: called with an observation and a mask of shapes {shapes}, it "
        f"raised {_first_line(errors[0])}"
    ) from errors[0]


def _converted(graph: _Graph, inputs: tuple[Tensor, Tensor], outputs: list[str], name: str) -> Any:
    batch = torch.export.Dim("batch")
    try:
        with _quietly():
            program = torch.onnx.export(
                graph,
                inputs,
                input_names=list(INPUTS),
                output_names=outputs,
                dynamic_shapes=({0: batch}, {0: batch}),
                opset_version=OPSET,
                dynamo=True,
                verbose=False,
            )
    except Exception as error:
        cause = _first_line(error.__cause__ or error)
        raise BhabhiError(f"cannot export {name}: torch could not convert it: {cause}") from error
    assert program is not None
    model = program.model_proto
    _strip_notes(model)
    model.ir_version = _IR_VERSION
    model.producer_name, model.producer_version = "bhabhi-env", __version__
    return model


def _strip_notes(message: Any) -> None:
    """Remove the exporter's notes from all parts of a model. They hold local paths."""
    for field, value in message.ListFields():
        if field.name in ("doc_string", "metadata_props"):
            message.ClearField(field.name)
        elif field.message_type is not None:
            for part in [value] if hasattr(value, "ListFields") else value:
                _strip_notes(part)


def _check(bot: OnnxBot, observations: Array, masks: Array, expected: list[Array]) -> None:
    for size in (len(masks), 1):
        logits, values = bot.predict(observations[-size:], masks[-size:])
        gap = np.abs(softmax(logits) - softmax(expected[0][-size:])).max()
        if values is not None:
            gap = max(gap, (np.abs(values - expected[1][-size:]) / (1 + np.abs(values))).max())
        if gap > _TOLERANCE:
            raise BhabhiError(
                f"{bot.name} differs from the module by {gap:.2g}. In evaluation mode a module "
                "must use no chance, and treat each row of a batch on its own"
            )


@contextlib.contextmanager
def _quietly() -> Iterator[None]:
    """Hush the exporter's remarks on its own workings."""
    before = logging.root.manager.disable
    logging.disable(logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logging.disable(before)


def _first_line(error: BaseException) -> str:
    return f"{type(error).__name__}: {str(error).strip()}".partition("\n")[0][:300]
