"""The messages that each conversation's next run will send, kept decoded.

They are checked against the database at every use, and what others have added is read then.
"""

from collections import OrderedDict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain

from mainspring import Message, StoreError
from mainspring.messages import since_last_cut
from mainspring_starters.sql.backend import Fetch
from mainspring_starters.sql.codec import Codec
from mainspring_starters.sql.columns import escaped

MESSAGE = Codec(Message)
MAX_CHARS = 32_000_000
CHARS_FOR_A_WINDOW = 2000  # so that small ones are bounded too
PAGE = 200
_HIGHEST_ID = 2**63 - 1

# The newest first. The bodies of the run `:own` are left out.
_ROWS = f"""
    SELECT m.id, m.run_id, m.position, CASE
        WHEN m.run_id = :own AND m.position < :own_count THEN NULL
        WHEN m.body <> '' THEN m.body
        ELSE (SELECT body FROM mainspring_run_messages r
              WHERE r.run_id = m.run_id AND r.position = m.position)
    END
    FROM mainspring_messages m
    WHERE m.conversation_id = :key
        AND m.id >= :first AND m.id < CAST(:below AS BIGINT)
    ORDER BY m.id DESC LIMIT {PAGE}
"""
_Row = tuple[int, str, int, str | None]


@dataclass(frozen=True, slots=True)
class Window:
    messages: Sequence[Message] = ()
    last: tuple[int, str] | None = None  # the id and the run of the last one's row
    chars: int = CHARS_FOR_A_WINDOW  # about what they take in the database
    # A run that this process has added since.
    own_run: str = ""
    own_messages: Sequence[Message] = ()

    def up_to_date(self, fetch: Fetch, conversation_id: str) -> "Window":
        if self.last is None:
            return self._extended(self.rows_lacked(fetch, conversation_id))
        new = list(self.rows_lacked(fetch, conversation_id))
        if new and new.pop()[:2] == self.last:
            return self._extended(iter(new))
        return Window().up_to_date(fetch, conversation_id)  # it was deleted meanwhile

    def rows_lacked(self, fetch: Fetch, conversation_id: str) -> Iterator[_Row]:
        """From its last one on, the newest first, and read only as they are needed."""
        values = {
            "key": escaped(conversation_id),
            "first": self.last[0] if self.last else 0,
            "below": _HIGHEST_ID,
            "own": self.own_run,
            "own_count": len(self.own_messages),
        }
        while True:
            yield from (page := fetch(_ROWS, values))
            if len(page) < PAGE:
                return
            values["below"] = page[-1][0]

    def _extended(self, rows: Iterator[_Row]) -> "Window":
        if (newest := next(rows, None)) is None:
            return replace(self, own_run="", own_messages=())
        chars = self.chars

        def message_of(row: _Row) -> Message:
            nonlocal chars
            _, run_id, position, body = row
            if run_id == self.own_run and position < len(self.own_messages):
                return self.own_messages[position]
            chars += len(body or "")
            return decoded(body)

        added = since_last_cut(map(message_of, chain([newest], rows)))
        kept = since_last_cut(chain(reversed(added), reversed(self.messages)))
        share = len(kept) / (len(added) + len(self.messages))
        return Window(kept, newest[:2], max(round(chars * share), CHARS_FOR_A_WINDOW))


class Windows:
    """Past `MAX_CHARS`, those unused for longest are dropped."""

    def __init__(self) -> None:
        self._windows: OrderedDict[str, Window] = OrderedDict()
        self._chars = 0

    def get(self, conversation_id: str) -> Window:
        return self._windows.get(conversation_id) or Window()

    def keep(self, conversation_id: str, window: Window) -> None:
        self.forget(conversation_id)
        self._windows[conversation_id] = window
        self._chars += window.chars
        while self._chars > MAX_CHARS:
            self.forget(next(iter(self._windows)))

    def note_run(
        self, conversation_id: str, run_id: str, messages: Sequence[Message], chars: int
    ) -> None:
        """These messages of a run have joined the conversation."""
        window = self.get(conversation_id)
        own = escaped(run_id) or ""
        self.keep(
            conversation_id,
            Window(window.messages, window.last, window.chars + chars, own, messages),
        )

    def forget(self, conversation_id: str) -> None:
        if window := self._windows.pop(conversation_id, None):
            self._chars -= window.chars


def decoded(body: str | None) -> Message:
    try:
        return MESSAGE.decode(body or "")
    except (ValueError, TypeError):  # its text can quote the row
        raise StoreError("A stored message of this conversation is damaged.") from None
