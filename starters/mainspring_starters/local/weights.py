"""Where a model's quantised weights are kept. A folder there is complete, or it is absent."""

import hashlib
import re
from importlib.metadata import version
from pathlib import Path

from mainspring_starters.local.settings import Options


def source_of(model: str) -> str:
    """A folder's absolute path, or else the hub id as given."""
    folder = Path(model).expanduser()
    return str(folder.resolve()) if folder.is_dir() else model


def kept_at(source: str, options: Options) -> Path:
    """Named after all that the weights depend on, and found without asking the hub."""
    from huggingface_hub.constants import HF_HOME

    identity = repr((source, version("mistralrs"), _files_in(Path(source))))
    digest = hashlib.sha256(identity.encode()).hexdigest()[:12]
    name = re.sub(r"[^\w.-]", "_", Path(source).name)[:60]
    root = options.cache_dir or Path(HF_HOME, "mainspring")
    return root.expanduser().resolve() / f"{name}-{options.quantization}-{digest}"


def _files_in(folder: Path) -> list[tuple[str, int, int]]:
    files = sorted(path for path in folder.glob("*") if path.is_file())
    return [(path.name, path.stat().st_size, path.stat().st_mtime_ns) for path in files]
