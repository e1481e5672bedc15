"""Runs on a fleet of workers.

Temporal queues each job, notices a dead worker and hands the job to another. It sees only ids:
what a job asks, its events and its outcome pass through the database.
"""

from mainspring_starters.temporal.connection import FleetError
from mainspring_starters.temporal.fleet import Fleet
from mainspring_starters.temporal.worker import FleetWorker

__all__ = ["Fleet", "FleetError", "FleetWorker"]
