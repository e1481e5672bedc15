"""Fuzzes the scanner or the stream reader with atheris (`pip install atheris`), within bounds.

    python -m scripts.fuzz scanner|stream [SECONDS]

The property is the same for both: no crash, and the same result however the input is split.
"""

import json
import sys
import tempfile
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["mainspring.prompted", "mainspring.models"]):
    from mainspring import ModelError, Provider, TextDelta
    from mainspring.models import EventDecoder
    from mainspring.models.wire.client import MALFORMED
    from mainspring.models.wire.completions_reply import CompletionsReply
    from mainspring.models.wire.sse import DONE
    from mainspring.support import to_json
    from tests.models.test_servers import STREAMS
    from tests.prompted.test_formats import ALL, scan
    from tests.support.server import chunk


def pieces(whole, size):
    return [whole[start : start + size] for start in range(0, len(whole), size)]


def scanner(data):
    text, taught = data.decode(errors="ignore"), len(data) % 4 > 0
    result = scan([text], taught)
    assert scan(pieces(text, 1 + len(data) % 7), taught) == result, ascii(text)
    to_json(result)


def read_stream(chunks):
    decoder, reply, shown = EventDecoder(), CompletionsReply(Provider()), ""
    try:
        for data in [*chunks, b"\n\n"]:
            for payload in decoder.feed(data):
                if payload is DONE:
                    reply.ended = True
                else:
                    reply.read_event(payload)
            shown += "".join(d.text for d in reply.new_deltas() if isinstance(d, TextDelta))
        message = reply.response().message
    except (ModelError, *MALFORMED):
        return None
    assert shown == message.content
    assert all(type(call.name) is str for call in message.tool_calls)
    return to_json(
        [shown, [(call.name, call.arguments, call.error) for call in message.tool_calls]]
    )


def stream(data):
    assert read_stream(pieces(data, 1 + len(data) % 40)) == read_stream([data]), data


def stream_seeds():
    for entries, _ in STREAMS.values():
        events = [chunk({"content": "Hi", "reasoning": "Hm"})]
        events += [chunk({"tool_calls": [entry]}) for entry in entries]
        yield "".join(f"data: {json.dumps(event)}\n\n" for event in events) + "data: [DONE]\n\n"


TARGETS = {"scanner": (scanner, [text for _, text, _ in ALL]), "stream": (stream, stream_seeds())}

if __name__ == "__main__":
    target, seeds = TARGETS[sys.argv[1]]
    seconds = sys.argv[2] if len(sys.argv) > 2 else 60
    corpus = Path(tempfile.mkdtemp(prefix="fuzz-"))
    for number, seed in enumerate(seeds):
        (corpus / str(number)).write_text(seed)
    bounds = [f"-max_total_time={seconds}", "-rss_limit_mb=1024", "-max_len=900", "-timeout=10"]
    atheris.Setup([sys.argv[0], *bounds, f"-artifact_prefix={corpus}/", str(corpus)], target)
    atheris.Fuzz()
