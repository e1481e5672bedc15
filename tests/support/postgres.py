"""A real PostgreSQL server on loopback, in a temporary folder."""

import atexit
import os
import secrets
import shutil
import subprocess
import tempfile
from functools import cache
from pathlib import Path

import psycopg

from tests.support.services import free_port, program


class Postgres:
    """With `durable`, it waits for the disk as a production server does."""

    def __init__(self, *, durable=False):
        debian = sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)
        self._programs = program("initdb", *debian).parent
        self._durable = durable
        self._user = "nobody" if os.geteuid() == 0 else None  # it refuses to run as root
        self.password, self.port = secrets.token_hex(8), free_port()

    def __enter__(self):
        self._folder = Path(tempfile.mkdtemp(prefix="mainspring-postgres-"))
        (self._folder / "password").write_text(self.password)
        if self._user:
            shutil.chown(self._folder, self._user)
        options = ["--auth=scram-sha-256", "--pwfile=password", "--encoding=UTF8", "--no-locale"]
        self._run("initdb", "--username=mainspring", "--no-sync", *options)
        self.start()
        return self

    def __exit__(self, *error):
        self.crash()
        shutil.rmtree(self._folder)

    def start(self):
        options = f"-h 127.0.0.1 -p {self.port} -k '' {'' if self._durable else '-F'}"
        self._run("pg_ctl", "start", "--wait", "--log=log", f"--options={options}")

    def crash(self):
        self._run("pg_ctl", "stop", "--mode=immediate")

    @property
    def pid(self):
        return int((self._folder / "data/postmaster.pid").read_text().split()[0])

    def url(self, database="postgres"):
        return f"postgresql://mainspring:{self.password}@127.0.0.1:{self.port}/{database}"

    def new_database(self):
        """The URL of an empty database."""
        name = f"test_{secrets.token_hex(6)}"
        with psycopg.connect(self.url(), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return self.url(name)

    def _run(self, name, *arguments):
        command = [self._programs / name, "--pgdata=data", *arguments]
        done = subprocess.run(
            command, cwd=self._folder, user=self._user, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr


@cache
def shared_postgres():
    """One server for the whole test run."""
    server = Postgres().__enter__()
    atexit.register(server.__exit__)
    return server
