import json
import os
import stat
import subprocess
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mainspring import Approver, ChatClient, ConfigurationError
from mainspring.testing import ScriptedModel, call
from mainspring_starters import CodingStarter, SqlStarter
from mainspring_starters.coding.changes import Change
from mainspring_starters.coding.files import TextFile
from tests.support.commands import mainspring


class Person:
    def __init__(self):
        self.previews, self.answer, self.meanwhile = [], True, lambda: None

    def approve(self, request):
        self.previews.append(request.preview)
        self.meanwhile()
        return self.answer


@pytest.fixture
def root(tmp_path):
    (tmp_path / "root").mkdir()
    (tmp_path / "outside.txt").write_text("private")
    return tmp_path / "root"


@pytest.fixture
def person():
    return Person()


@pytest.fixture
def start(isolated, root, person, start_app, scripted_model):
    def start(config=None, **coding):
        config = {"coding": {"root": root, **coding}, **(config or {})}
        app = start_app(CodingStarter, config=config, beans={Approver: person})

        def use(name, **arguments):
            scripted_model.then(call(name, **arguments), "Done.")
            return app.ask("Go.").messages[-2].content

        return use

    return start


@pytest.fixture
def use(start):
    return start()


def test_a_new_file_and_its_folders_need_no_approval(use, root, person):
    assert use("write_file", path="src/你好.py", content="x = 1\n") == "Created src/你好.py."
    assert use("read_file", path=str(root / "src/你好.py")) == "x = 1\n"
    assert person.previews == []
    assert os.listdir(root / "src") == ["你好.py"]


def test_a_change_shows_its_diff_with_true_line_numbers(use, root, person):
    (root / "a").write_text("".join(f"line {n}\n" for n in range(1, 21)))
    use("edit_file", path="a", old_text="line 10\n", new_text="ten\n")
    assert person.previews[0].splitlines()[1:] == [
        *("+++ a", "@@ -7,7 +7,7 @@", " line 7", " line 8", " line 9"),
        *("-line 10", "+ten", " line 11", " line 12", " line 13"),
    ]


def test_a_denied_change_leaves_the_file(use, root, person):
    (root / "a").write_text("old")
    person.answer = False
    assert "denied" in use("write_file", path="a", content="new")
    assert (root / "a").read_text() == "old"


def test_no_path_leaves_the_root(use, root, tmp_path, person):
    (tmp_path / "root2").mkdir()
    (root / "file").symlink_to(tmp_path / "outside.txt")
    (root / "folder").symlink_to(tmp_path)
    (root / "dangling").symlink_to(tmp_path / "new.txt")
    (root / "loop").symlink_to("loop")
    for path in (
        *(
            "../outside.txt",
            "a/../../outside.txt",
            "..\\outside.txt",
            str(tmp_path / "outside.txt"),
        ),
        *("../root2/a", "file", "folder/outside.txt", "dangling", "loop/../file", "~/a", "C:\\a"),
    ):
        assert "outside the project" in use("read_file", path=path)
        assert "outside the project" in use("write_file", path=path, content="x")
        assert "outside the project" in use("list_files", path=path)
    assert use("search_files", text="private") == "No line matches."
    assert use("list_files") == "dangling\nfile\nfolder\nloop"
    assert sorted(os.listdir(tmp_path)) == ["outside.txt", "root", "root2"]
    assert person.previews == []


def test_git_and_env_are_closed(use, root):
    (root / ".git").mkdir()
    (root / ".git/config").write_text("private")
    (root / ".env").write_text("private")
    (root / "alias").symlink_to(".env")
    for path in (".env", ".ENV", "a/.env.prod", ".git/config", "a/.git/hooks/x", "alias"):
        assert "is closed" in use("read_file", path=path)
        assert "is closed" in use("write_file", path=path, content="x")
    assert use("search_files", text="private") == "No line matches."
    assert use("list_files") == "alias"
    assert use("write_file", path=".gitignore", content="x") == "Created .gitignore."


def test_what_is_not_a_small_text_file_is_refused_clearly(start, root):
    use = start(max_file_bytes=100)
    (root / "huge").write_text("x" * 101)
    (root / "binary").write_bytes(b"\x7fELF\0\0")
    (root / "latin").write_bytes("café".encode("latin-1"))
    (root / "folder").mkdir()
    os.mkfifo(root / "pipe")
    reasons = {"huge": "too large", "binary": "binary", "latin": "UTF-8", "folder": "a folder"}
    for path, reason in {**reasons, "pipe": "not a file", "a\0b": "on one line"}.items():
        assert reason in use("read_file", path=path)
        assert reason in use("write_file", path=path, content="x")
    assert use("read_file", path="missing") == "Error: missing: No such file or directory."
    assert "up to 100 bytes" in use("write_file", path="new", content="x" * 101)
    assert "were not searched" in use("search_files", text="x")


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (b"a\r\nb\r\nc\r\n", b"a\r\nB\r\nC\r\n"),
        (b"\xef\xbb\xbfa\nb\nc\n", b"\xef\xbb\xbfa\nB\nC\n"),
        (b"a\rb\rc\r", b"a\rB\rC\r"),
        (b"a\r\nb\nc\r\n", b"a\r\nB\nC\r\n"),
    ],
)
def test_both_ways_of_writing_keep_line_endings_mark_and_mode(use, root, before, after):
    file = root / "a"
    for tool, arguments in {
        "write_file": {"content": "a\nB\nC\n"},
        "edit_file": {"old_text": "b\nc", "new_text": "B\nC"},
    }.items():
        file.write_bytes(before)
        file.chmod(0o751)
        assert use("read_file", path="a") == "a\nb\nc\n"
        use(tool, path="a", **arguments)
        assert (file.read_bytes(), stat.S_IMODE(file.stat().st_mode)) == (after, 0o751)


TEXTS = st.lists(st.sampled_from(["a", "b", "\n", "a\n", "\r\n", "\f", "--"]), max_size=40)


@given(TEXTS.map("".join), TEXTS.map("".join))
def test_the_bytes_written_are_the_text_given(before, after):
    written = TextFile(Change("a", TextFile(before), after).encoded().decode())
    assert written.text == after.replace("\r\n", "\n")
    assert Change("a", TextFile(before), TextFile(before).text).encoded() == before.encode()


@pytest.mark.parametrize("lines", [10, 4000])
def test_git_can_apply_the_diff(lines):
    before = "".join(f"{n}\n" for n in range(lines + 20)) + "end"
    after = before.replace("\n8\n", "\n").replace(f"\n{lines}\n", "\nnew\nlines\n")
    Path("a").write_text(before)
    hunks = Change("a", TextFile(before), after).diff().split("\n", 2)[2]
    subprocess.run(["git", "apply"], input=f"--- a/a\n+++ b/a\n{hunks}", text=True, check=True)
    assert Path("a").read_text() == after


def test_a_write_that_fails_leaves_the_file_whole_and_no_draft(use, root, monkeypatch):
    def full_disk(descriptor):
        raise OSError(28, "No space left on device")

    (root / "a").write_text("old")
    monkeypatch.setattr(os, "fsync", full_disk)
    assert use("write_file", path="a", content="new") == "Error: a: No space left on device."
    assert use("write_file", path="b", content="new") == "Error: b: No space left on device."
    assert [(path.name, path.read_text()) for path in root.iterdir()] == [("a", "old")]


def test_a_read_only_file_stays_as_it_is(use, root):
    (root / "a").write_text("old")
    (root / "a").chmod(0o444)
    assert "a is read-only" in use("write_file", path="a", content="new")


def test_a_link_inside_the_root_stays_a_link(use, root):
    (root / "a").write_text("old")
    (root / "link").symlink_to("a")
    assert use("write_file", path="link", content="new") == "Changed a."
    assert (root / "link").is_symlink() and (root / "a").read_text() == "new"


def test_an_edit_that_is_not_certain_asks_nobody(use, root, person):
    (root / "a").write_text("aaa")
    assert "more than once" in use("edit_file", path="a", old_text="aa", new_text="b")
    assert "more than once" in use("edit_file", path="a", old_text="", new_text="b")
    assert "not in the file" in use("edit_file", path="a", old_text="b", new_text="c")
    assert "There is no file" in use("edit_file", path="b", old_text="b", new_text="c")
    assert person.previews == []


def test_a_file_that_changes_while_approval_waits_is_not_overwritten(use, root, person):
    (root / "a").write_text("old")
    person.meanwhile = lambda: (root / "a").write_text("theirs")
    assert "changed by someone else" in use("write_file", path="a", content="new")
    assert (root / "a").read_text() == "theirs"


def test_an_edit_keeps_what_changed_while_approval_waited(use, root, person):
    (root / "a").write_text("old\n")
    person.meanwhile = lambda: (root / "a").write_text("old\ntheirs\n")
    use("edit_file", path="a", old_text="old", new_text="new")
    assert (root / "a").read_text() == "new\ntheirs\n"


def test_a_file_that_appears_while_approval_waits_is_not_overwritten(start, root, person):
    person.meanwhile = lambda: (root / "a").write_text("theirs")
    assert "changed by someone else" in start(approval="all")("write_file", path="a", content="new")
    assert (root / "a").read_text() == "theirs"


def test_a_file_that_appears_during_the_write_is_not_overwritten(use, root, monkeypatch):
    monkeypatch.setattr(os, "fsync", lambda descriptor: (root / "a").write_text("theirs"))
    assert use("write_file", path="a", content="new") == "Error: a: File exists."
    assert (root / "a").read_text() == "theirs"


def test_a_file_that_appears_as_the_call_starts_is_not_overwritten(root, start_app, scripted_model):
    class Racer(CodingStarter):
        listeners = [SimpleNamespace(on_tool_start=lambda _: (root / "a").write_text("theirs"))]

    scripted_model.then(call("write_file", path="a", content="new"), "Done.")
    start_app(Racer, config={"coding": {"root": root}}).ask("Go.")
    assert (root / "a").read_text() == "theirs"


@pytest.mark.parametrize(("meanwhile", "outcome"), [("old", "new"), ("theirs", "theirs")])
async def test_a_paused_change_is_checked_again_after_a_restart(root, meanwhile, outcome):
    class Durable(CodingStarter, SqlStarter):
        defaults = {"coding": {"root": root}}

    (root / "a").write_text("old")
    model = ScriptedModel(call("write_file", path="a", content="new"), "Done.")
    async with Durable(beans={ChatClient: model}) as app:
        paused = await app.agent.run("Go.")
    (root / "a").write_text(meanwhile)
    async with Durable(beans={ChatClient: model}) as app:
        await app.agent.resume(paused.run_id, {paused.pending[0].id: True})
    assert (root / "a").read_text() == outcome


def test_approval_can_be_turned_off(start, root, person):
    (root / "a").write_text("old")
    assert start(approval="none")("write_file", path="a", content="new") == "Changed a."
    assert person.previews == []


def test_a_new_file_that_the_application_would_load_needs_approval(
    start, tmp_path, person, monkeypatch
):
    monkeypatch.syspath_prepend(tmp_path)
    use, person.answer = start({"coding": {"root": tmp_path}}), False
    for path in ("application.yml", "tenacity.py", "smtplib/__init__.py"):
        assert "denied" in use("write_file", path=path, content="x")
    for path in ("hello.py", "lib/smtplib.py"):
        assert use("write_file", path=path, content="x") == f"Created {path}."


@pytest.mark.parametrize("hidden", ["sk-0123456789", "<think>"])
def test_what_the_model_read_in_disguise_is_not_written_back(start, root, hidden):
    use = start({"providers": {"p": {"api_key": "sk-0123456789"}}})
    (root / "a").write_text(f"{hidden}\nold\n")
    seen = use("read_file", path="a")
    assert hidden not in seen
    assert "not its real text" in use("write_file", path="a", content=seen.replace("old", "new"))
    use("edit_file", path="a", old_text="old", new_text="new")
    assert (root / "a").read_text() == f"{hidden}\nnew\n"


def test_search_cannot_spell_out_a_secret(start, root):
    (root / "a").write_text("key: sk-0123456789")
    use = start({"providers": {"p": {"api_key": "sk-0123456789"}}})
    assert use("search_files", text="sk-01") == "No line matches."


def test_a_long_file_is_read_in_pages_that_add_up(use, root):
    text = "".join(f"{n:099}\n" for n in range(700))
    (root / "a").write_text(text)
    page, _, note = use("read_file", path="a").partition("[")
    assert note == "Lines 1 to 500 of 700. Read on with start_line=501.]"
    assert page + use("read_file", path="a", start_line=501) == text


def test_search_is_literal_and_skips_dependencies(use, root):
    (root / "node_modules").mkdir()
    for path in ("a.py", "node_modules/b.js"):
        (root / path).write_text("fx\nF(.*)\n")
    assert use("search_files", text="f(.*") == "a.py:2: F(.*)"
    assert use("search_files", text="fx", path="node_modules") == "node_modules/b.js:1: fx"
    assert use("list_files") == "a.py\nnode_modules/"


def test_long_results_say_that_they_are_cut(use, root):
    for n in range(501):
        (root / str(n)).write_text("x")
    assert use("list_files").splitlines()[500].startswith("[Only the first 500")
    assert use("search_files", text="x").splitlines()[100].startswith("[Only the first 100")


def test_a_root_that_is_missing_stops_the_start(start):
    with pytest.raises(ConfigurationError, match=r"coding\.root: .*nowhere is not a folder"):
        start({"coding": {"root": "nowhere"}})


def test_chat_creates_and_then_changes_a_file_in_the_coding_dialect(server, root):
    server.script(
        *("⏺ Write(a.py)\n```python\nx = 1\n```", "Made."),
        *("⏺ Write(a.py)\n```python\nx = 2\n```", "Changed."),
    )
    provider = json.dumps(server.config(tool_calling="prompted")["providers"])
    result = mainspring(
        *("chat", "--app", "mainspring_starters:CodingStarter"),
        *("--set", f"providers={provider}", "--set", f"coding.root={root}"),
        input="Make it\nChange it\ny\n",
    )
    assert "  │ -x = 1\n  │ +x = 2\n" in result.stderr
    assert (root / "a.py").read_text() == "x = 2\n"


@pytest.mark.parametrize("hidden", ["sk-0123456789", "<s>"])
@pytest.mark.parametrize("look", [call("read_file", path="a"), call("search_files", text="old")])
def test_what_the_model_read_in_disguise_is_not_copied_to_a_new_file(
    start_app, scripted_model, root, hidden, look
):
    (root / "a").write_text(f"{hidden} old\n")
    config = {"coding": {"root": root}, "providers": {"p": {"api_key": "sk-0123456789"}}}
    scripted_model.then(
        look,
        lambda request: call("write_file", path="b", content=request.messages[-1].content),
        "No.",
    )
    told = start_app(CodingStarter, config=config).ask("Copy it.").messages[-2].content
    assert "hidden from you" in told and not (root / "b").exists()
