"""OpenAI's shapes. Unknown fields of a request are ignored, and never reach a provider."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field

MAX_TOOLS = 512

TokenCount = Annotated[int, Field(ge=1, lt=2**31)]


class TextPart(BaseModel):
    type: Literal["text"]
    text: str


class ImageUrl(BaseModel):
    url: str = Field(pattern=r"^data:image/")  # a provider would fetch any other URL


class ImagePart(BaseModel):
    type: Literal["image_url"]
    image_url: ImageUrl


class FunctionCall(BaseModel):
    name: str
    arguments: str


class WireCall(BaseModel):
    id: str
    type: Literal["function"] = "function"
    function: FunctionCall


class WireMessage(BaseModel):
    role: Literal["system", "developer", "user", "assistant", "tool"]
    content: str | list[Annotated[TextPart | ImagePart, Field(discriminator="type")]] | None = None
    tool_calls: list[WireCall] | None = None
    tool_call_id: str | None = None


class FunctionName(BaseModel):
    name: str = Field(pattern=r"^[A-Za-z0-9_.-]{1,128}$")


class Function(FunctionName):
    description: str | None = None
    parameters: dict[str, Any] | None = None


class WireTool(BaseModel):
    type: Literal["function"]
    function: Function


class NamedChoice(BaseModel):
    type: Literal["function"]
    function: FunctionName


class JsonSchema(BaseModel):
    definition: dict[str, Any] = Field({"type": "object"}, alias="schema")


class ResponseFormat(BaseModel):
    type: Literal["text", "json_object", "json_schema"]
    json_schema: JsonSchema = JsonSchema(schema={"type": "object"})


class StreamOptions(BaseModel):
    include_usage: bool | None = None


class Sampling(BaseModel):
    """What is passed on to the provider."""

    temperature: float | None = None
    top_p: float | None = None
    max_tokens: TokenCount | None = None
    stop: str | list[str] | None = None
    seed: Annotated[int, Field(ge=-(2**63), lt=2**63)] | None = None
    presence_penalty: float | None = None
    frequency_penalty: float | None = None
    reasoning_effort: str | None = None


class CompletionRequest(Sampling):
    model: str
    messages: list[WireMessage] = Field(min_length=1)
    tools: Annotated[list[WireTool], Field(max_length=MAX_TOOLS)] | None = None
    tool_choice: Literal["auto", "none", "required"] | NamedChoice | None = None
    parallel_tool_calls: bool | None = None
    response_format: ResponseFormat | None = None
    max_completion_tokens: TokenCount | None = None
    stream: bool | None = None
    stream_options: StreamOptions | None = None
    # Ignoring these would give a reply that is not what was asked for.
    n: Literal[1] | None = None
    logprobs: Literal[False] | None = None
    functions: None = None


class Answer(BaseModel):
    role: Literal["assistant"] = "assistant"
    content: str | None
    tool_calls: list[WireCall] | None = Field(None, exclude_if=lambda calls: not calls)


FinishReason = Literal["stop", "length", "tool_calls"]


class Choice(BaseModel):
    index: int = 0
    message: Answer
    finish_reason: FinishReason


class WireUsage(BaseModel):
    prompt_tokens: int
    completion_tokens: int
    total_tokens: int
    prompt_tokens_details: dict[str, int]
    completion_tokens_details: dict[str, int]


class Completion(BaseModel):
    id: str
    object: Literal["chat.completion"] = "chat.completion"
    created: int
    model: str
    choices: list[Choice]
    usage: WireUsage


class Model(BaseModel):
    id: str
    object: Literal["model"] = "model"
    created: int = 0
    owned_by: str = "mainspring"


class ModelList(BaseModel):
    object: Literal["list"] = "list"
    data: list[Model]
