"""What a prompt teaches. Whichever it is, replies are read in every format."""

from mainspring.prompted.dialects.coding import CODING
from mainspring.prompted.dialects.hermes import HERMES
from mainspring.prompted.dialects.react_json import REACT_JSON
from mainspring.prompted.dialects.smollm import SMOLLM
from mainspring.prompted.dialects.type_mcp import TYPE_MCP

STANDARD_DIALECTS = [REACT_JSON, TYPE_MCP, HERMES, SMOLLM, CODING]
