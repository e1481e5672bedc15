"""A coding assistant."""

from mainspring_starters import AgentStarter
from mainspring_starters.coding.reading import ReadingTools
from mainspring_starters.coding.writing import EditFile, WriteFile


class CodingStarter(AgentStarter):
    """Tools that read, list, search, write and edit the files under `coding.root`."""

    defaults = {"prompting": {"dialect": "coding"}}
    tools = [ReadingTools, WriteFile, EditFile]
