import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mainspring import ModelError, TextDelta, TextReset
from mainspring.prompted.dialects.coding import CODING
from mainspring.prompted.scan import Expectations
from mainspring.prompted.scanner import Formats, Scanner
from tests.prompted.cases import (
    BESIDE_PROSE,
    CASES,
    CODING_BESIDE_PROSE,
    CODING_CASES,
    RETRY,
    SAME,
    tools,
)
from tests.support.apps import application, outcomes
from tests.support.server import Say

CLEAR = [("react_json", *case) for case in CASES] + [("coding", *case) for case in CODING_CASES]
ALL = CLEAR + [("coding", *case) for case in BESIDE_PROSE + CODING_BESIDE_PROSE]


@pytest.mark.parametrize(("dialect", "text", "expected"), CLEAR, ids=range(len(CLEAR)))
async def test_a_reply_is_read_rightly(server, run, dialect, text, expected):
    ran = []
    server.script(Say(text, pieces=3), "Asked again.")
    config = server.config(tool_calling="prompted", dialect=dialect)
    async with application(*tools(ran))(config=config) as app:
        result = await run(app.agent)
    if isinstance(expected, list):
        assert (ran, set(outcomes(result))) == (expected, {"success"})
    else:
        assert (ran, result.text) == (
            [],
            {RETRY: "Asked again.", SAME: text}.get(expected, expected),
        )


FORMATS = Formats([*CODING.prose_formats, *CODING.formats])
SCHEMAS = {tool.name: tool.parameters for tool in tools([])}


def scan(chunks, taught=True):
    scanner, shown = Scanner(FORMATS, SCHEMAS, Expectations(taught=taught)), []
    for index, chunk in enumerate([*chunks, ""]):
        for delta in scanner.feed(chunk, last=index == len(chunks)):
            if isinstance(delta, TextReset):
                shown = []
            elif isinstance(delta, TextDelta):
                shown.append(delta.text)
    result = scanner.result()
    assert "".join(shown) == result.text
    calls = [(c.name, c.arguments, c.error, c.id in result.directives) for c in result.calls]
    return result.text, result.transcript, result.prose_before, result.prose_after, calls


@pytest.mark.parametrize("taught", [True, False])
def test_every_case_reads_the_same_a_character_at_a_time(taught):
    for _, text, _ in ALL:
        assert scan(list(text), taught) == scan([text], taught), text


@st.composite
def fragments(draw):
    text = draw(st.sampled_from(ALL))[1]
    start = draw(st.just(0) | st.integers(0, len(text)))
    return text[start : draw(st.just(len(text)) | st.integers(start, len(text)))]


@settings(max_examples=400)
@given(
    st.lists(fragments() | st.sampled_from("\n` "), max_size=5), st.integers(1, 9), st.booleans()
)
def test_any_mixture_reads_the_same_however_it_is_split(parts, size, taught):
    text = "".join(parts)
    chunks = [text[i : i + size] for i in range(0, len(text), size)]
    assert scan(chunks, taught) == scan([text], taught)


@pytest.mark.parametrize(
    ("text", "delta"),
    [
        ("Hello wor", TextDelta("Hello wor")),
        ('{"name": "Ann", "bio": "Hello wor', TextDelta('{"name": "Ann", "bio": "Hello wor')),
        ('```json\n[{"bio": "Hello wor', TextDelta('```json\n[{"bio": "Hello wor')),
        ('{"action": "Final Answer", "action_input": "Hello\\nwor', TextDelta("Hello\nwor")),
        ("<think>Hm.</think>Final Answer: Hello wor", TextDelta("Hello wor")),
    ],
)
def test_an_answer_is_shown_as_it_arrives(text, delta):
    assert Scanner(FORMATS, SCHEMAS, Expectations(taught=True)).feed(text)[-1] == delta


LINES = st.sampled_from(["x", "", "b.py", "Result: fine", "  ```", "~~~"])
BLOCKS = st.builds(
    "{0}{1}\n{2}\n{0}".format,
    st.sampled_from(["```", "````", "   ```"]),
    st.sampled_from(["", "js", 'py title="a"', "{r}"]),
    LINES,
)


@settings(max_examples=500)
@given(st.lists(LINES | BLOCKS, max_size=5), st.sampled_from(["```", "````"]))
def test_a_written_file_is_whole_or_refused(parts, fence):
    content = "".join(f"{part}\n" for part in parts)
    *_, calls = scan([f"⏺ Write(a.txt)\n{fence}\n{content}{fence}"])
    assert all(error for *_, error, _ in calls) or [c[1]["content"] for c in calls] == [content]


def test_a_reply_past_the_size_limit_is_refused():
    with pytest.raises(ModelError, match="16,000,000"):
        scan(["x" * 16_000_001])
