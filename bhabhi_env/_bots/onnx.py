"""An exported network as a bot, on ONNX Runtime. This is also the home of the file's format."""

from pathlib import Path
from typing import Any

import numpy as np

from bhabhi_env import observation
from bhabhi_env._base.arrays import Array
from bhabhi_env._base.errors import BhabhiError, require
from bhabhi_env._bots.base import BotError
from bhabhi_env._bots.policy import PolicyBot
from bhabhi_env._kernels.bits import MOVES
from bhabhi_env._networks.checkpoint import check_observation_version
from bhabhi_env._networks.suits import ILLEGAL

FORMAT = 1
INPUTS = {"observation": observation.SIZE, "mask": MOVES}  # float32, (batch, width)
LOGITS, VALUE = "logits", "value"
_CHUNK = 128  # positions in one run: the graph's intermediate tensors then stay in the cache


class OnnxBot(PolicyBot):
    """Plays the likeliest move of a file that `bhabhi export` or `export_onnx` wrote."""

    def __init__(self, source: Path | bytes, name: str) -> None:
        """`source` is the file, or its contents."""
        runtime = require("onnxruntime", "onnx")
        try:
            self.contents = source if isinstance(source, bytes) else source.read_bytes()
        except OSError as error:
            raise BhabhiError(f"cannot read {name}: {error.strerror or error}") from None
        self.name = name
        options = runtime.SessionOptions()
        options.intra_op_num_threads = 1  # a pool of threads would not survive a fork
        options.log_severity_level = 4  # its errors are raised as well
        try:
            self._session = runtime.InferenceSession(
                self.contents, options, ["CPUExecutionProvider"], enable_fallback=False
            )
            metadata = self._session.get_modelmeta().custom_metadata_map
            inputs = {put.name: put.shape[1:] for put in self._session.get_inputs()}
            outputs = {put.name for put in self._session.get_outputs()}
        except Exception as error:  # the runtime's errors share no narrower base
            raise BhabhiError(
                f"{name} is damaged, or is not an ONNX file: {_brief(error)}"
            ) from None
        _check_format(name, metadata)
        if inputs != {key: [width] for key, width in INPUTS.items()} or LOGITS not in outputs:
            raise BhabhiError(f"{name} is damaged: it does not map observation and mask to logits")
        self._outputs = [LOGITS, VALUE] if VALUE in outputs else [LOGITS]

    def predict(self, observations: Array, masks: Array) -> tuple[Array, Array | None]:
        results = np.empty(masks.shape, np.float32), np.zeros(len(masks), np.float32)
        for start in range(0, len(masks), _CHUNK):
            rows = slice(start, start + _CHUNK)
            given = observations[rows].astype(np.float32), masks[rows].astype(np.float32)
            try:
                found = self._session.run(self._outputs, dict(zip(INPUTS, given, strict=True)))
                for result, part in zip(results, found, strict=False):
                    result[rows] = part
            except Exception as error:
                raise BotError(f"bot {self.name!r} failed: {_brief(error)}") from None
        logits, values = np.where(masks, results[0], np.float32(ILLEGAL)), results[1]
        if not (np.isfinite(logits).all() and np.isfinite(values).all()):
            raise BotError(f"bot {self.name!r} gave outputs that are not finite")
        return logits, values if VALUE in self._outputs else None

    def __reduce__(self) -> tuple[Any, ...]:
        return OnnxBot, (self.contents, self.name)


def _check_format(name: str, metadata: dict[str, str]) -> None:
    number = metadata.get("format", "")
    if not number.isdecimal() or "observation_version" not in metadata:
        raise BhabhiError(
            f"{name} is not a Bhabhi bot: its metadata names no format and observation version. "
            "Write it with `bhabhi export` or bhabhi_training.export_onnx"
        )
    if int(number) > FORMAT:
        raise BhabhiError(
            f"{name} has export format {number}, and this release reads up to {FORMAT}: "
            "upgrade the package"
        )
    check_observation_version(name, metadata["observation_version"])


def _brief(error: Exception) -> str:
    return " ".join(str(error).rpartition(" : ")[2].split())[:300]
