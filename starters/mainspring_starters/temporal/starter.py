"""Runs on a fleet of workers."""

from mainspring import RunStore, bean
from mainspring.agent import Runtime
from mainspring_starters.contracts import Propagator
from mainspring_starters.sql.database import Database
from mainspring_starters.sql.starter import SqlStores
from mainspring_starters.temporal.attempt import EventRelay
from mainspring_starters.temporal.board import JobBoard
from mainspring_starters.temporal.connection import TemporalSettings
from mainspring_starters.temporal.fleet import Fleet
from mainspring_starters.temporal.worker import FleetWorker


class TemporalStarter(SqlStores):
    """Sends every run to a `mainspring worker` that shares this application's database."""

    listeners = [EventRelay]

    @bean
    def job_board(self, database: Database) -> JobBoard:
        return JobBoard(database)

    @bean
    def fleet(
        self,
        settings: TemporalSettings,
        board: JobBoard,
        runs: RunStore,
        propagator: Propagator | None,
    ) -> Fleet:
        return Fleet(settings, board, runs, propagator or Propagator())

    @bean
    def fleet_worker(
        self,
        settings: TemporalSettings,
        board: JobBoard,
        runtime: Runtime,
        propagator: Propagator | None,
    ) -> FleetWorker:
        return FleetWorker(settings, board, runtime, propagator or Propagator())
