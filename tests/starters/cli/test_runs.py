import sqlite3
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pytest

from mainspring import ChatClient, Principal, RunStore
from mainspring.stores import CallEntry
from mainspring.testing import ScriptedModel, call
from mainspring_starters.audit import AuditLog
from tests.support.commands import mainspring
from tests.support.postgres import shared_postgres
from tests.support.refunds import Refunds, refunded

ANN = Principal("ann")


def runs(*arguments, app="tests.support.refunds:Refunds", typed=None):
    return mainspring("runs", *arguments, *(["--app", app] if app else []), input=typed)


@pytest.fixture
def app():
    with Refunds() as opened:
        yield opened


def test_list_filters_and_names_what_each_run_waits_for(app):
    done, paused = app.ask("a"), app.ask("big1", principal=ANN, conversation_id="c")
    _, first, second = runs("list").output.splitlines()
    assert first.split()[:2] + first.split()[4:] == [
        *(paused.run_id, "paused", "default", "ann", "c", "refund")
    ]
    assert second.split()[:2] == [done.run_id, "completed"]
    for where in (["--status", "paused"], ["--principal", "ann"], ["--conversation", "c"]):
        assert runs("list", *where).output.splitlines()[1:] == [
            runs("list", "-n", "1").output.splitlines()[1]
        ]


@pytest.mark.parametrize("tenant", ["acme", 7])
def test_list_selects_a_principal_within_its_tenant(app, tenant):
    app.ask("a", principal=ANN)
    theirs = app.ask("b", principal=Principal("ann", claims={"tenant": tenant}))
    _, only = runs("list", "--principal", "ann", "--tenant", str(tenant)).output.splitlines()
    assert only.startswith(theirs.run_id)


def test_list_needs_neither_an_application_nor_a_key(app):
    paused = app.ask("big1")
    assert paused.run_id in runs("list", "--set", "providers.deepseek.model=m", app=None).output


def test_approve_shows_the_call_and_asks_first(app):
    paused = app.ask("big1")
    declined = runs("approve", paused.run_id, typed="\n")
    assert 'refund {"order":"big1","pin":null}' in declined.output
    assert (declined.exit_code, refunded()) == (1, [])
    assert "Handled 1." in runs("approve", paused.run_id, "--by", "boss", typed="y\n").output
    assert refunded() == ["big1"]
    assert app.wait_for(app.get(AuditLog).query())[0].decided_by == "boss"


def test_approving_a_call_again_does_not_approve_the_next(app):
    paused = app.ask("big1 big2")
    assert '"big2"' in runs("approve", paused.run_id, paused.pending[0].id).output
    again = runs("approve", paused.run_id, paused.pending[0].id)
    assert (again.exit_code, refunded()) == (1, ["big1"])
    assert "is not waiting for" in again.output


def test_the_model_sees_the_reason_for_a_denial(app):
    paused = app.ask("big1")
    assert runs("deny", paused.run_id, "--reason", "Too much.").exit_code == 0
    assert "Reason: Too much." in runs("show", paused.run_id).output
    assert refunded() == []


def test_a_crashed_run_is_listed_as_such_and_can_be_continued(app):
    store = app.get(RunStore)
    state = app.wait_for(store.load(app.ask("big1").run_id))
    begun = {state.pending[0].id: CallEntry("started")}
    app.wait_for(store.save(replace(state, status="running", calls=begun)))
    assert "crashed" in runs("list").output
    assert "completed" in runs("continue", state.info.run_id).output
    assert refunded() == []


def test_a_preview_is_shown_with_its_call(app):
    store = app.get(RunStore)
    state = app.wait_for(store.load(app.ask("big1").run_id))
    state.calls = {key: replace(e, preview="-old\n+new\n") for key, e in state.calls.items()}
    app.wait_for(store.save(state))
    assert runs("show", state.info.run_id).output.endswith(
        "preview       -old\n            | +new\n"
    )


def test_cancel_ends_a_paused_run(app):
    paused = app.ask("big1")
    assert runs("cancel", paused.run_id).output.split() == ["status", "cancelled"]
    assert "is cancelled" in runs("approve", paused.run_id, "--yes").output


def test_secrets_are_masked_and_control_characters_are_inert():
    def once(token: str) -> None:
        """Exists for one run."""

    model = ScriptedModel(
        [call("once", token="hunter2"), call("refund", order="big\x9b", pin="4711")]
    )
    with Refunds(beans={ChatClient: model}) as app:
        question, eve = "PIN 4711\x1b[2J\nwaiting       nothing", Principal("\x1b[2J\neve")
        run_id = app.ask(question, principal=eve, tools=[once]).run_id
    shown = runs("show", run_id).output + runs("list").output
    shown_without_ids = " ".join(w for w in shown.split() if not w.startswith(("run_", "call_")))
    assert not any(text in shown_without_ids for text in ("4711", "hunter2", "\x1b", "\x9b"))
    [waiting] = [line for line in shown.splitlines() if line.startswith("waiting")]
    assert waiting.endswith(r'refund {"order":"big\x9b","pin":"***"}')


def test_a_secret_argument_of_an_earlier_run_is_masked_where_it_is_repeated():
    model = ScriptedModel(call("refund", order="a", pin="hunter2"), "Done.", "It was hunter2.")
    with Refunds(beans={ChatClient: model}) as app:
        _, later = (app.ask("Go.", conversation_id="c") for _ in range(2))
    assert "It was ***." in runs("show", later.run_id).output


def test_the_configuration_folder_is_where_the_database_is_found(app, monkeypatch):
    paused = app.ask("big1")
    Path("elsewhere").mkdir()
    monkeypatch.chdir("elsewhere")
    assert paused.run_id in runs("list", "-C", "..").output


def test_a_run_that_cannot_be_read_costs_only_itself(app):
    damaged, sound = app.ask("a"), app.ask("b")
    with closing(sqlite3.connect("mainspring.db")) as database, database:
        database.execute("UPDATE mainspring_runs SET state = '{}' WHERE id = ?", [damaged.run_id])
    assert [line.split()[0] for line in runs("list").stdout.splitlines()] == ["RUN", sound.run_id]
    assert f"{damaged.run_id} is damaged" in runs("show", damaged.run_id).stderr


def test_a_database_that_is_not_there_is_not_made_and_shown_as_empty():
    listed = runs("list")
    assert listed.exit_code == 1 and "mainspring.db does not exist" in listed.output
    assert not list(Path().iterdir())


def test_a_database_that_was_never_used_is_not_given_tables():
    url = shared_postgres().new_database()
    for _ in range(2):
        assert "none of Mainspring's tables" in runs("list", "--set", f"sql.url={url}").output


def test_an_unknown_run_is_named(app):
    assert "There is no run 'run_1'" in runs("show", "run_1").output


def test_an_application_without_a_store_is_told_what_to_add():
    assert "Add SqlStarter" in runs("list", app="mainspring_starters:DeepSeekStarter").output
