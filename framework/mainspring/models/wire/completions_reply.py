"""Reading Chat Completions replies, which every server sends with its own accent."""

from itertools import groupby
from typing import Any

from mainspring.messages.errors import ModelUnavailableError
from mainspring.messages.parts import Part, Reasoning, Text, ToolCall
from mainspring.messages.usage import Usage
from mainspring.models.provider import Provider
from mainspring.models.wire.faults import fault_of
from mainspring.models.wire.reply import CallDraft, Reply

REASONING_FIELDS = ("reasoning_content", "reasoning")
REASONING_DETAILS = "reasoning_details"


class CompletionsReply(Reply):
    def __init__(self, provider: Provider) -> None:
        super().__init__(provider)
        self._reasoning: dict[str, list[str]] = {}
        self._details: list[Any] = []
        self._by_index: dict[Any, CallDraft] = {}
        self._by_id: dict[str, CallDraft] = {}

    def read_whole(self, body: Any) -> None:
        choice = self._choice(body)
        if choice and self.finish_reason and not choice.get("message"):
            return  # as after Gemini's filter
        if not choice or not choice.get("message"):
            if body.get("message"):
                raise fault_of(self.provider, body)
            raise ModelUnavailableError(f"{self.provider.name}: the reply has no choices.")
        self._read_message(choice["message"])
        for entry in choice["message"].get("tool_calls") or ():
            self._fill(self._open(), entry)
        self.ended = True

    def read_event(self, payload: Any) -> None:
        if (choice := self._choice(payload)) and (delta := choice.get("delta")):
            self._read_message(delta)
            for entry in delta.get("tool_calls") or ():
                self._fill(self._draft_for(entry), entry)

    def parts(self, text: list[Text], calls: list[ToolCall]) -> list[Part]:
        reasoning = [Reasoning("".join(pieces), name) for name, pieces in self._reasoning.items()]
        if self._details:
            reasoning.append(Reasoning("", REASONING_DETAILS, _joined_details(self._details)))
        return [*reasoning, *text, *calls]

    def _choice(self, payload: Any) -> Any:
        if payload.get("error"):
            raise fault_of(self.provider, payload)
        if usage := payload.get("usage"):
            self.usage = _usage(usage)
        if self.model is None:
            self.model = payload.get("model") or None
        if not (choices := payload.get("choices")):
            return None
        choice = choices[0]
        if choice.get("error"):
            raise fault_of(self.provider, choice)
        if reason := choice.get("finish_reason"):
            self.finish_reason = reason
        return choice

    def _read_message(self, message: dict[str, Any]) -> None:
        if content := message.get("content"):
            if not isinstance(content, str):
                content = "".join(part["text"] for part in content if part["type"] == "text")
            self.text.append(content)
            if len(message) == 1:
                return
        thought = ""
        for name in REASONING_FIELDS:
            if isinstance(value := message.get(name), str):  # "" must stay distinct from absent
                self._reasoning.setdefault(name, []).append(value)
                thought = thought or value
        if thought:
            self.thoughts.append(thought)
        self._details.extend(message.get("reasoning_details") or ())
        if refusal := message.get("refusal"):
            self.refusal.append(refusal)

    def _draft_for(self, entry: dict[str, Any]) -> CallDraft:
        """Servers omit, repeat and reuse both indexes and ids."""
        index, their_id = entry.get("index"), entry.get("id")
        function = entry.get("function") or {}
        if index is not None:
            draft = self._by_index.get(index)
            if draft is None and not function.get("name"):
                draft = self._by_id.get(their_id or "")
        else:
            draft = self._by_id.get(their_id or "") or (self.drafts[-1] if self.drafts else None)
        if draft is None or (function.get("name") and _is_another_call(draft, their_id, function)):
            draft = self._by_index[index] = self._open()
        if their_id:
            self._by_id[their_id] = draft
        return draft

    def _open(self) -> CallDraft:
        self.drafts.append(CallDraft())
        return self.drafts[-1]

    def _fill(self, draft: CallDraft, entry: dict[str, Any]) -> None:
        function = entry.get("function") or {}
        draft.provider_id = draft.provider_id or (str(entry["id"]) if entry.get("id") else None)
        if (name := function.get("name")) and name != draft.name:
            draft.name = name if name.startswith(draft.name) else draft.name + name
        arguments = function.get("arguments")
        if arguments not in (None, "") and not (name and _is_echo(draft, arguments)):
            draft.add(arguments)
        if extra := entry.get("extra_content"):
            draft.fields = {"extra_content": extra}


def _is_another_call(draft: CallDraft, their_id: str | None, function: dict[str, Any]) -> bool:
    if not draft.name:
        return False
    if their_id and draft.provider_id and their_id != draft.provider_id:
        return True
    if not draft.is_whole():
        return False
    # With no new id to go by, only a different name or new arguments can tell.
    arguments = function.get("arguments")
    if function["name"] != draft.name:
        return True
    return not _is_echo(draft, arguments) if arguments else not draft.provider_id


def _is_echo(draft: CallDraft, arguments: Any) -> bool:
    """Some servers end by sending the whole call again. It must not run twice."""
    again = CallDraft(draft.name)
    again.add(arguments)
    return (
        draft.is_whole() and again.is_whole() and again.call().arguments == draft.call().arguments
    )


def _joined_details(details: list[Any]) -> list[Any]:
    """OpenRouter streams one detail in many pieces, and wants it back whole."""
    joined = []
    for _, group in groupby(details, key=lambda d: (d.get("type"), d.get("index"), d.get("data"))):
        pieces = list(group)
        whole = {
            key: value for piece in pieces for key, value in piece.items() if value is not None
        }
        for key in whole.keys() & {"text", "summary"}:
            whole[key] = "".join(piece.get(key) or "" for piece in pieces)
        joined.append(whole)
    return joined


def _usage(usage: dict[str, Any]) -> Usage:
    cached = (usage.get("prompt_tokens_details") or {}).get("cached_tokens")
    prompt = int(usage.get("prompt_tokens") or 0)
    return Usage(
        prompt,
        # Some servers count thinking only in the total.
        max(int(usage.get("completion_tokens") or 0), int(usage.get("total_tokens") or 0) - prompt),
        int(cached or usage.get("prompt_cache_hit_tokens") or 0),
        int((usage.get("completion_tokens_details") or {}).get("reasoning_tokens") or 0),
    )
