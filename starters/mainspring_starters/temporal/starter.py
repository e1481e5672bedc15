"""Runs on a fleet of workers."""

from mainspring import RunStore, bean
from mainspring.agent import Runtime
from mainspring_starters.contracts import Propagator
from mainspring_starters.sql import Database, Schema, SqlStores
from mainspring_starters.temporal.attempt import EventRelay
from mainspring_starters.temporal.connection import TemporalSettings
from mainspring_starters.temporal.fleet import Fleet
from mainspring_starters.temporal.job_store import JobStore
from mainspring_starters.temporal.tables import SCHEMA
from mainspring_starters.temporal.worker import FleetWorker


class TemporalStarter(SqlStores):
    """Sends every run to a `mainspring worker` that shares this application's database."""

    listeners = [EventRelay]

    @bean
    def temporal_schema(self) -> Schema:
        return SCHEMA

    @bean
    def job_store(self, database: Database) -> JobStore:
        return JobStore(database)

    @bean
    def fleet(
        self,
        settings: TemporalSettings,
        jobs: JobStore,
        runs: RunStore,
        propagator: Propagator | None,
    ) -> Fleet:
        return Fleet(settings, jobs, runs, propagator or Propagator())

    @bean
    def fleet_worker(
        self,
        settings: TemporalSettings,
        jobs: JobStore,
        runtime: Runtime,
        propagator: Propagator | None,
    ) -> FleetWorker:
        return FleetWorker(settings, jobs, runtime, propagator or Propagator())
