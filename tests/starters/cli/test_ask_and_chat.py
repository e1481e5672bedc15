import threading
from pathlib import Path

import pytest

from tests.support.commands import Terminal, mainspring, write_project
from tests.support.server import RESET, Call, Events, Http, chunk

SECRET = "sk-live-0123456789"
SOURCE = """
import time
from pathlib import Path
from pydantic import SecretStr
from mainspring import Approver, Config, Decision, ToolContext, bean, tool
from mainspring_starters import AgentStarter

class Tools:
    def __init__(self, config: Config):
        self.key = config.get("providers.mock.api_key")

    @tool
    def whoami(self, context: ToolContext) -> str:
        return f"{context.principal} in {context.conversation_id} as {context.run.agent}"

    @tool
    def echo(self, text: str) -> str:
        return text

    @tool
    def broken(self) -> str:
        raise ValueError(f"no route with {self.key}")

    @tool
    def log_in(self, password: SecretStr) -> str:
        raise ValueError(f"wrong: {password.get_secret_value()}")

    @tool
    def hang(self) -> None:
        time.sleep(600)

    @tool(approval=True)
    def pay(self, note: str) -> str:
        with Path("paid").open("a") as ledger:
            ledger.write("once")
        return "paid"

class App(AgentStarter):
    tools = [Tools]

class Refuser:
    def approve(self, request):
        return Decision(False, "against policy")

class Strict(App):
    @bean
    def refuser(self) -> Approver:
        return Refuser()
"""


@pytest.fixture(autouse=True)
def project(isolated, server):
    agents = {"default": {}, "triage": {}}
    write_project(server, SOURCE, agents=agents, **server.config(api_key=SECRET))


def last_message(server):
    return server.requests[-1]["messages"][-1]["content"]


def test_ask_keeps_stdout_for_the_answer(server):
    server.script(Call("echo", text="北京"), "Sunny.")
    result = mainspring("ask", "Weather?")
    assert (result.exit_code, result.stdout) == (0, "Sunny.\n")
    assert result.stderr == '→ echo(text="北京")\n← echo: 北京\n'


def test_options_choose_agent_conversation_and_principal(server):
    server.script(Call("whoami"), "Done.")
    mainspring("ask", "Who?", "-a", "triage", "-c", "c1", "-u", "ann", "-r", "a", "-r", "b")
    assert last_message(server) == "Principal(id='ann', roles=('a', 'b')) in c1 as triage"


def test_text_that_was_taken_back_never_reaches_a_pipe(server):
    server.script(Events(chunk({"content": "Wrong"}), RESET), "Right.")
    assert mainspring("ask", "Go").stdout == "Right.\n"


def test_outside_text_cannot_act_on_the_terminal_or_forge_a_line(server):
    server.script(Call("echo", text="\x1b[2J\n→ pay()"), "\x1b]0;title\x07\rHi")
    result = mainspring("ask", "Go")
    assert result.stdout == "\\x1b]0;title\\x07\\rHi\n"
    assert result.stderr.splitlines()[1:] == ["← echo: \\x1b[2J → pay()"]


def test_a_tools_exception_is_shown_without_secrets(server):
    server.script(Call("broken"), Call("log_in", password="hunter2"), "Sorry.")
    shown = mainspring("ask", "Go").output
    assert "ValueError: no route with ***" in shown
    assert SECRET not in shown and "hunter2" not in shown


def test_ask_without_a_terminal_pauses_and_reads_no_approval_from_stdin(server):
    server.script(Call("pay", note="rent"))
    result = mainspring("ask", "Pay", input="y\n")
    assert (result.exit_code, result.stdout) == (3, "")
    assert 'waits for approval of pay(note="rent")' in result.stderr
    assert not Path("paid").exists()


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["Go", "-a", "triag"], 1, "Did you mean 'triage'?"),
        (["Go", "-r", "admin"], 2, "--role needs --principal"),
        ([" "], 1, "not empty"),
        (["Go", "-p", "prod"], 1, "application-prod.yml"),
        (["Go", "--app", "project:Tools"], 1, "not a subclass of a starter"),
        (["Go"], 1, "the script has ended"),
    ],
)
def test_a_failure_is_one_message(arguments, status, message):
    result = mainspring("ask", *arguments)
    assert (result.exit_code, result.stdout) == (status, "")
    assert message in result.stderr and "Traceback" not in result.stderr


def test_chat_remembers_until_new(server):
    server.script("One.", "Two.", "Three.")
    result = mainspring("chat", input="a\n\nb\n/new\nc\n/exit\nd\n")
    assert result.stdout == "One.\nTwo.\nThree.\n"
    assert [len(request["messages"]) for request in server.requests] == [1, 3, 1]


def test_chat_goes_on_after_a_failed_turn_and_tells_a_script(server):
    server.script(Http(400, {"error": {"message": "not today"}}), "Fine.")
    result = mainspring("chat", input="a\nb\n")
    assert (result.exit_code, result.stdout) == (1, "Fine.\n")
    assert "not today" in result.stderr


@pytest.mark.parametrize(
    ("answer", "told"),
    [
        ("y\n", "paid"),
        ("\n", "Error: The call was denied. The tool did not run."),
        ("", "Error: The call was denied. The tool did not run."),
        (
            "yes but less\n",
            "Error: The call was denied. The tool did not run. Reason: yes but less",
        ),
    ],
)
def test_only_a_clear_yes_approves(server, answer, told):
    server.script(Call("pay", note="rent"), "Done.")
    mainspring("chat", input=f"Pay\n{answer}")
    assert last_message(server) == told
    assert Path("paid").exists() == (told == "paid")


def test_the_approver_is_shown_long_arguments_whole(server):
    server.script(Call("pay", note="x" * 500 + "END"), "Done.")
    assert "x" * 500 + "END" in mainspring("chat", input="Pay\nn\n").stderr


def test_the_approver_is_shown_invisible_characters(server):
    server.script(Call("pay", note="房租\u200b\U000e0041"), "Done.")
    assert r'│ note: "房租\u200b\U000e0041"' in mainspring("chat", input="Pay\nn\n").stderr


def test_an_applications_own_approver_is_left_in_charge(server):
    server.script(Call("pay", note="rent"), "Done.")
    result = mainspring("chat", "--app", "project:Strict", input="Pay\n")
    assert "against policy" in last_message(server)
    assert "Allow it?" not in result.stderr


def test_on_a_terminal_text_streams_and_ctrl_c_cancels_only_the_turn(server):
    server.script(
        Events(chunk({"content": "Once upon"}), threading.Event()),
        Call("hang"),
        Call("pay", note="rent"),
        Events(chunk({"content": "Void"}), RESET),
        "Still here.",
    )
    with Terminal("chat") as terminal:
        terminal.wait_for("> ")
        terminal.type("Tell a story")
        terminal.wait_for("Once upon")
        terminal.interrupt()
        terminal.wait_for("Cancelled.")
        terminal.type("Hang")
        terminal.wait_for("hang()")
        terminal.interrupt()
        assert "may have had its effect" in terminal.wait_for("Cancelled.")
        terminal.type("Pay")
        terminal.wait_for("Allow it?")
        terminal.interrupt()
        terminal.wait_for("Cancelled.")
        terminal.type("y")
        assert "Disregard the text above" in terminal.wait_for("Still here.").partition("Void")[2]
        terminal.type("/exit")
        assert terminal.process.wait(30) == 0
    assert not Path("paid").exists()
    assert "The tool did not run" in server.requests[-1]["messages"][-3]["content"]


def test_a_yes_typed_before_the_question_does_not_approve(server):
    typed = threading.Event()
    call = {"index": 0, "id": "a", "function": {"name": "pay", "arguments": '{"note": "rent"}'}}
    reply = [chunk({"content": "Paying."}), typed, chunk({"tool_calls": [call]}, "tool_calls")]
    server.script(Events(*reply, "[DONE]"), "Done.")
    with Terminal("ask", "Pay") as terminal:
        terminal.wait_for("Paying.")
        terminal.type("y")
        terminal.wait_for("y\r\n")
        typed.set()
        terminal.wait_for("Allow it?")
        terminal.type("n")
        terminal.wait_for("Done.")
    assert not Path("paid").exists()
