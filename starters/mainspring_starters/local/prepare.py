"""Downloads and quantises a model: `python -m` this with a source, a quantisation and a target.

It is a process of its own because quantising holds the interpreter's lock for most of a minute,
cannot be interrupted, and needs several times the memory that the result does. Progress goes to
stderr, and the reason for a failure to stdout.
"""

import shutil
import signal
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

from filelock import FileLock
from huggingface_hub import snapshot_download
from huggingface_hub.errors import DryRunError, HFValidationError
from huggingface_hub.utils.tqdm import tqdm
from mistralrs import Runner, Which

MODEL_FILES = ["*.safetensors", "*.json", "*.jinja"]
SUBFOLDERS = ["*/*"]  # other runtimes' copies of the same weights
LOCK_TIMEOUT = 7200


def prepare(source: str, quantization: str, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    lock = FileLock(f"{target}.lock", timeout=LOCK_TIMEOUT)
    if not target.is_dir():
        _say(f"Preparing {source}. Only the first start does this.")
    with lock:
        if not target.is_dir():
            folder = Path(source) if Path(source).is_dir() else download(source)
            _quantize(folder, quantization, target)


def download(model: str) -> Path:
    """The folder of a hub model. One that is already in the cache needs no network."""
    with suppress(FileNotFoundError):
        if _is_model(cached := Path(_snapshot(model, local_files_only=True))):
            return cached
    _say(f"Downloading {_size_to_download(model) / 1e9:.1f} GB from the Hugging Face Hub.")
    return Path(_snapshot(model))


def _size_to_download(model: str) -> int:
    try:
        files = _snapshot(model, dry_run=True, tqdm_class=_NoProgress)
    except DryRunError:
        raise ValueError("the Hub cannot be reached, or has no such model for you") from None
    return sum(file.file_size or 0 for file in files if file.will_download)


def _snapshot(model: str, **options: Any) -> Any:
    return snapshot_download(
        model, allow_patterns=MODEL_FILES, ignore_patterns=SUBFOLDERS, **options
    )


class _NoProgress(tqdm):
    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options | {"disable": True})  # type: ignore[no-untyped-call]


def _is_model(folder: Path) -> bool:
    described = (folder / "config.json").is_file() and (folder / "tokenizer.json").is_file()
    return described and any(folder.glob("*.safetensors"))


def _quantize(folder: Path, quantization: str, target: Path) -> None:
    if not _is_model(folder):
        raise ValueError("a model needs config.json, tokenizer.json and *.safetensors files")
    _say(f"Quantising to {quantization}, which takes about a minute. Keeping it in {target}")
    partial = Path(f"{target}.partial")
    shutil.rmtree(partial, ignore_errors=True)
    partial.mkdir()
    model: Any = Which.Plain(model_id=str(folder), write_uqff=str(partial / "model.uqff"))
    Runner(model, in_situ_quant=quantization, token_source="none")
    partial.rename(target)


def _say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Ctrl-C ends it at once, with no traceback
    try:
        prepare(sys.argv[1], sys.argv[2], Path(sys.argv[3]))
    except Exception as error:
        reason = "there is no such folder" if isinstance(error, HFValidationError) else str(error)
        sys.stdout.buffer.write(reason.encode(errors="replace"))
        sys.exit(1)
