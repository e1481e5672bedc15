"""A server's result as a tool's return value."""

from typing import Any

from mcp import types

from mainspring import Image, ToolError
from mainspring.support import from_json, to_json

MAX_IMAGES = 20
MAX_IMAGE_CHARS = 20_000_000

# A provider refuses the whole request for any other type, and so every later turn too.
_PICTURES = {"image/png", "image/jpeg", "image/gif", "image/webp"}


def value_of(result: types.CallToolResult) -> str | list[str | Image]:
    parts = [_part(block) for block in result.content]
    texts = [part for part in parts if isinstance(part, str)]
    images = [part for part in parts if isinstance(part, Image)]
    structured = result.structured_content
    if structured is not None and not _says_the_same(texts, structured):
        texts.append(to_json(structured))
    if len(images) > MAX_IMAGES:
        texts.append(f"[Only the first {MAX_IMAGES} of {len(images)} images are shown.]")
    text = "\n".join(texts)
    if result.is_error:
        raise ToolError(text or "The tool failed, and did not say why.")
    if images:
        return [*filter(None, [text]), *images[:MAX_IMAGES]]
    return text if texts else "The tool ran and returned nothing."


def _part(block: types.ContentBlock) -> str | Image:
    match block:
        case types.TextContent():
            return block.text
        case types.ImageContent() | types.AudioContent():
            return _binary(block.data, block.mime_type)
        case types.ResourceLink():
            return to_json(block.model_dump(include={"uri", "name", "description"}, mode="json"))
    resource = block.resource
    if isinstance(resource, types.TextResourceContents):
        return f"{resource.uri}\n{resource.text}"
    return _binary(resource.blob, resource.mime_type)


def _binary(base64: str, media_type: str | None) -> str | Image:
    if media_type in _PICTURES and 0 < len(base64) <= MAX_IMAGE_CHARS:
        return Image(f"data:{media_type};base64,{base64}")
    return f"[{len(base64) * 3 // 4:,} bytes of {media_type or 'data'} cannot be shown.]"


def _says_the_same(texts: list[str], structured: Any) -> bool:
    """Most servers repeat a structured result as text, a plain value or list under "result"."""
    wrapped = isinstance(structured, dict) and structured.keys() == {"result"}
    value = structured["result"] if wrapped else structured
    if not texts:
        return False
    if texts in ([value], value):
        return True
    try:
        parsed = [from_json(text) for text in texts]
    except ValueError:
        return False
    return parsed in ([structured], [value], value)
