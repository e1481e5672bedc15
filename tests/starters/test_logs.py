"""Our records in an application's logging, and the `logging` section."""

import json
import logging
import socket
import subprocess
import sys
from urllib.parse import urlsplit

import pytest
import structlog
from structlog.testing import LogCapture

from mainspring import ConfigurationError
from mainspring.support import Log
from tests.support.apps import application, scripted
from tests.support.commands import mainspring, write_project

log = Log("mainspring.example")


@pytest.fixture
def captured():
    capture = LogCapture()
    structlog.configure(processors=[capture])
    yield capture.entries
    structlog.reset_defaults()


def test_a_formatter_gets_fields_and_the_message_cannot_be_forged(caplog):
    class Loud:
        def __repr__(self):
            return "\nERROR forged"

    with structlog.contextvars.bound_contextvars(tenant="acme"):
        log.warning("said", text="a\nERROR \x1b[2J%s", name="ann", thing=Loud())
    [record] = caplog.records
    assert (record.event, record.tenant, record.name_) == ("said", "acme", "ann")
    assert (record.name, record.pathname) == ("mainspring.example", __file__)
    assert record.getMessage().isprintable() and "event='said' tenant='acme'" in caplog.text


def test_an_applications_structlog_configuration_applies(captured, caplog):
    with scripted(application(), "Hi.") as app:
        run_id = app.ask("Hello").run_id
    assert [(e["event"], e["run_id"], e["log_level"]) for e in captured] == [
        ("run_finished", run_id, "info")
    ]
    assert not caplog.records


def test_the_level_setting_holds_for_structlog_too(captured):
    with scripted(application(), "Hi.", config={"logging": {"level": "WARNING"}}) as app:
        app.ask("Hello")
    assert not captured


def test_a_record_outlives_a_processor_that_raises(captured, caplog):
    structlog.configure(processors=[lambda *_: 1 / 0])
    log.error("kept")
    assert caplog.records[0].event == "kept"


def test_logging_does_not_import_structlog():
    program = "import sys; from mainspring.support import Log; Log('a').error('b', c=1)\n"
    program += "assert 'structlog' not in sys.modules"
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "event='b' c=1\n")


def configuration():
    root = logging.getLogger()
    handlers = [(each, list(each.filters)) for each in root.handlers]
    return handlers, root.level, logging.getLogger("mainspring").level


def test_without_the_section_logging_is_left_alone():
    before = configuration()
    with scripted(application()):
        assert configuration() == before


def test_json_is_one_line_for_each_record_until_the_application_closes(capsys, monkeypatch):
    monkeypatch.setattr(logging.getLogger(), "handlers", [logging.StreamHandler()])
    before = configuration()
    config = {"logging": {"format": "json", "level": "info"}}
    with scripted(application(), "Hi.", config=config) as app:
        app.ask("Hello")
        log.warning("said", text="a\u2028b\n", level="mine")
        logging.getLogger("other").error("It %s", "failed", exc_info=ValueError("why"))
    run, said, other = map(json.loads, capsys.readouterr().err.splitlines())
    assert (run["event"], run["level"], run["steps"]) == ("run_finished", "info", 1)
    assert (said["text"], said["level"], said["level_"]) == ("a\u2028b\n", "warning", "mine")
    assert (other["event"], other["exception"]) == ("It failed", "ValueError: why\n")
    assert configuration() == before


def test_anyones_record_is_valid_json_without_our_secrets(capsys):
    key = "sk-live-0123456789"
    config = {"logging": {"format": "json"}, "providers": {"deepseek": {"api_key": key}}}
    extra = {"event": "mine", "ratio": float("nan"), "grid": {(1, 2): key}}
    with scripted(application(), config=config):
        logging.getLogger("other").error("Using %s", key, extra=extra)
    line = json.loads(capsys.readouterr().err, parse_constant=pytest.fail)
    assert (line["event"], line["event_"], line["grid"]) == ("Using ***", "mine", "{(1, 2): '***'}")


def test_a_mistake_in_the_section_is_named():
    with pytest.raises(ConfigurationError, match=r"logging\.format"):
        scripted(application(), config={"logging": {"format": "xml"}}).__enter__()


def test_a_commands_failure_is_json_too():
    done = mainspring("check", "--set", "logging.format=json")
    assert (done.exit_code, json.loads(done.stderr)["level"]) == (1, "error")


def test_under_serve_uvicorns_lines_are_json(server):
    source = "from mainspring_starters import AgentStarter as App"
    write_project(server, source, logging={"format": "json"})
    command = [sys.executable, "-m", "mainspring_starters.cli", "serve", "--port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            url = urlsplit(json.loads(process.stderr.readline())["event"].split()[-1])
            with socket.create_connection((url.hostname, url.port)) as connection:
                connection.sendall(b"Not HTTP\r\n\r\n")
                assert json.loads(process.stderr.readline())["logger"] == "uvicorn.error"
        finally:
            process.terminate()
