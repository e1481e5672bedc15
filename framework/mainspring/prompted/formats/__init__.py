"""One module for each family of text formats. `docs/prompted.md` has their shapes."""

from mainspring.prompted.formats import (
    deepseek,
    dsml,
    endings,
    glm,
    harmony,
    hermes,
    json_calls,
    kimi,
    llama,
    markdown,
    mistral,
    pythonic,
    qwen_xml,
    react_text,
    think,
    type_mcp,
)

# Order matters only where openings overlap: GLM's before Hermes's, and Llama's before Qwen's.
_MODULES = (
    *(markdown, json_calls, think, react_text, type_mcp, glm, hermes, llama, qwen_xml),
    *(deepseek, dsml, kimi, mistral, pythonic, harmony, endings),
)

STANDARD_FORMATS = [text_format for module in _MODULES for text_format in module.FORMATS]

# Every one of them opens at such a place. Testing this first makes prose several times quicker.
STANDARD_START = r"(?=^|[<\[{`⎿AFTa])"
