"""Running Python on this checkout's code, or on that of an earlier commit."""

import io
import os
import subprocess
import sys
import zipfile
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parents[2]
RUNS = ROOT / "runs" / "results"
_THREADS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")


class Version(NamedTuple):
    name: str
    folder: Path

    def python(self, *arguments, one_thread=False, start=subprocess.Popen, **options):
        environment = {key: value for key, value in os.environ.items() if key not in _THREADS}
        environment |= dict.fromkeys(_THREADS, "1") if one_thread else {}
        environment["PYTHONPATH"] = f"{self.folder}{os.pathsep}{self.folder / 'training'}"
        command = [sys.executable, *map(str, arguments)]
        return start(command, cwd=self.folder, env=environment, text=True, **options)


NOW = Version("now", ROOT)


def earlier(commit):
    """The commit's files, unpacked once, so that its compiled kernels are kept too."""
    folder = RUNS / f"release-{commit}"
    if not folder.exists():
        archive = subprocess.check_output(["git", "archive", "--format=zip", commit], cwd=ROOT)
        zipfile.ZipFile(io.BytesIO(archive)).extractall(folder)
    return Version(commit, folder)
