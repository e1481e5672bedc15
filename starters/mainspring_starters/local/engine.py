"""The mistral.rs engine, on one thread that takes jobs in turn.

Only that thread touches the model. It is a daemon, because the engine cannot be interrupted while
it reads a prompt, and neither a cancelled call nor an exit should wait for that.
"""

import os
import queue
import subprocess
import sys
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from mainspring import ContextOverflowError, ModelError
from mainspring_starters.local.settings import Options
from mainspring_starters.local.weights import kept_at, source_of

CACHED_PROMPTS = 4  # each costs about 0.2 MB a token on the default model


@dataclass(slots=True)
class Job:
    """`emit` gets each chunk, then `None` or a `ModelError`. With no request, it only loads."""

    request: dict[str, Any] | None
    emit: Callable[[Any], object]
    abandoned: threading.Event = field(default_factory=threading.Event)


class Engine:
    def __init__(self, model: str, options: Options) -> None:
        self._model = model
        self._options = options
        self._jobs: queue.SimpleQueue[Job | None] = queue.SimpleQueue()
        self._runner: Any = None
        self._preparing: subprocess.Popen[bytes] | None = None
        self._closed = False
        self._closing = threading.Lock()
        threading.Thread(target=self._work, name="mainspring-local", daemon=True).start()

    def submit(self, job: Job) -> None:
        self._jobs.put(job)

    def close(self) -> None:
        with self._closing:
            self._closed = True
            if self._preparing:
                self._preparing.kill()
        self._jobs.put(None)

    def _work(self) -> None:
        while job := self._jobs.get():
            try:
                self._run(job)
            except BaseException as error:  # a Rust panic is not an Exception
                job.emit(self._explain(error))
            else:
                job.emit(None)
        self._runner = None

    def _run(self, job: Job) -> None:
        if job.abandoned.is_set():
            return
        self._check_open()
        self._runner = self._runner or self._load()
        if job.request is not None:
            self._generate(job, job.request)

    def _generate(self, job: Job, fields: dict[str, Any]) -> None:
        from mistralrs import ChatCompletionRequest

        request = ChatCompletionRequest(model="default", stream=True, **fields)
        for chunk in self._runner.send_chat_completion_request(request):
            if job.abandoned.is_set():
                return  # the engine stops once nothing holds its stream
            self._check_open()
            job.emit(chunk)

    def _load(self) -> Any:
        os.environ.setdefault(
            "RUST_LOG", "off"
        )  # the engine logs to stdout, and has no other switch
        from mistralrs import Runner, Which

        source = source_of(self._model)
        folder = kept_at(source, self._options)
        if not folder.is_dir():
            self._prepare(source, folder)
        shards = sorted(path.name for path in folder.glob("*.uqff"))
        try:
            model: Any = Which.Plain(model_id=str(folder), from_uqff=shards)
            return Runner(model, max_seqs=1, prefix_cache_n=CACHED_PROMPTS, token_source="none")
        except ValueError as error:
            raise ValueError(f"{error}. Delete {folder} to have it made again") from error

    def _prepare(self, source: str, folder: Path) -> None:
        program = [sys.executable, "-P", "-m", "mainspring_starters.local.prepare"]
        with self._closing:
            self._check_open()
            self._preparing = process = subprocess.Popen(
                [*program, source, self._options.quantization, str(folder)],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
            )
        reason = process.communicate()[0].decode(errors="replace").strip()
        self._check_open()
        if process.returncode:
            reason = reason or "the work was interrupted, or ran out of memory"
            raise ModelError(
                f"The local model '{self._model}' (a folder, or an id on the Hugging Face Hub) "
                f"could not be prepared: {reason}"
            )

    def _check_open(self) -> None:
        if self._closed:
            raise ModelError(f"The local model '{self._model}' was closed.")

    def _explain(self, error: BaseException) -> ModelError:
        if isinstance(error, ModelError):
            return error
        if "sequence length" in str(error):
            return ContextOverflowError(f"The request is too long for '{self._model}': {error}")
        return ModelError(f"The local model '{self._model}' failed: {error}")
