"""TensorBoard curves, written in step with the checkpoints."""

import contextlib
import os
import time
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from tensorboard.compat.proto.event_pb2 import Event, SessionLog
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.summary.writer.record_writer import RecordWriter

from bhabhi_env import BhabhiError

_PATTERN = "events.out.tfevents.*.bhabhi"


class Curves:
    """Writes as it is called, with no thread, so that a full disk is an ordinary error."""

    def __init__(self, folder: Path, step: int, kept: Mapping[str, int]) -> None:
        """`kept` is what `sizes` gave at the checkpoint. Points after that are dropped."""
        earlier = sorted(folder.glob(_PATTERN))
        self._kept = dict(kept)
        self._path = folder / f"events.out.tfevents.{int(time.time())}.{len(earlier):04}.bhabhi"
        with self._writing():
            for path in earlier:
                os.truncate(path, min(kept.get(path.name, 0), path.stat().st_size))
            self._file = self._path.open("wb")
        self._write(file_version="brain.Event:2")
        # Tells a TensorBoard that is already open to forget the dropped points.
        self._write(step=step + 1, session_log=SessionLog(status=SessionLog.START))

    def add(self, step: int, scalars: Mapping[str, float]) -> None:
        values = [Summary.Value(tag=tag, simple_value=value) for tag, value in scalars.items()]
        self._write(step=step, summary=Summary(value=values))

    def sizes(self) -> dict[str, int]:
        return self._kept | {self._path.name: self._file.tell()}

    def close(self) -> None:
        with contextlib.suppress(OSError):  # only what an earlier error already reported
            self._file.close()

    def _write(self, **fields: Any) -> None:
        with self._writing():
            RecordWriter(self._file).write(
                Event(wall_time=time.time(), **fields).SerializeToString()
            )
            self._file.flush()

    @contextlib.contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise BhabhiError(f"cannot write {self._path}: {error.strerror or error}") from error
