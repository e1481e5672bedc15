"""An application that can crash or be cancelled at any moment that matters."""

import asyncio
from collections import Counter
from typing import Literal

from mainspring import ChatMemory, RunStore, StoreError, ToolContext, ToolError, bean, tool
from mainspring_starters import AuditStarter
from mainspring_starters.audit import AuditLog

TEAM = {"default": {"tools": ["*", "billing"]}, "billing": {"tools": ["*"]}}


Ending = Literal["fine", "refuses", "breaks"]


class Fate:
    """Counts the moments at which anything leaves the process, and strikes at one of them."""

    def __init__(self):
        self.saved_statuses = []

    def begin(self, mishap):
        self.mishap, self.countdown = mishap or (None, -1)
        self.task, self.dead = asyncio.current_task(), False

    async def moment(self):
        self.countdown -= 1
        if self.countdown == -1 and self.mishap == "cancel":
            self.task.cancel()
            await asyncio.sleep(0)
        self.dead |= self.countdown == -1 and self.mishap == "crash"
        if self.dead:
            raise StoreError("The process is gone.")


class Fated:
    """A store whose writes can be lost, or land unacknowledged."""

    def __init__(self, real, fate):
        self._real, self._fate = real, fate

    def queue(self, entry):
        return self.append(entry)

    def __getattr__(self, name):
        method = getattr(self._real, name)

        async def fated(*arguments):
            await self._fate.moment()
            value = await method(*arguments)
            if name == "save":
                self._fate.saved_statuses.append(arguments[0].status)
            await self._fate.moment()
            return value

        return fated if name in ("save", "append", "claim") else method


class Shop(AuditStarter):
    def __init__(self, **options):
        super().__init__(**options)
        self.fate, self.entered, self.effects = Fate(), Counter(), []

    @bean
    def fated_runs(self, real: RunStore) -> RunStore:
        return Fated(real, self.fate)

    @bean
    def fated_memory(self, real: ChatMemory) -> ChatMemory:
        return Fated(real, self.fate)

    @bean
    def fated_trail(self, real: AuditLog) -> AuditLog:
        return Fated(real, self.fate)

    async def trail(self):
        return await self.get(AuditLog).query(limit=10_000)

    @tool(read_only=True)
    async def look(self) -> None: ...

    @tool(approval=lambda args: args["amount"] > 500)
    async def pay(self, amount: int, ending: Ending, context: ToolContext) -> None:
        self.entered[context.call_id] += 1
        if ending == "refuses":
            raise ToolError("Refused.")
        self.effects.append((context.call_id, (amount, ending)))
        await self.fate.moment()
        await asyncio.sleep(0)
        if ending == "breaks":
            raise ConnectionResetError
