"""How coding assistants name files. These shapes are close to prose, so they need their dialect."""

import re
from functools import cache
from pathlib import PurePosixPath

from mainspring.prompted.cursor import Pattern, Reading
from mainspring.prompted.formats import coding_intent as intent
from mainspring.prompted.scan import Malformed, NotACall, Scan
from mainspring.prompted.text_format import INDENT, TextFormat

_FILE = r"[\w./\\~@+-]{0,200}(?:\.[A-Za-z][A-Za-z0-9]{0,12}|Makefile|Dockerfile|LICENSE)"
_PATH = rf"""(\*{{0,2}}(?:[`"'“「][^`"'”」\n]{{1,200}}[`"'”」]|{_FILE})\*{{0,2}})"""
# Chinese runs on without spaces, so a path that follows at once must begin in ASCII.
_THEN_PATH = rf"(?:[ ]?[:：][ ]?|[ ]|(?=[!-~“「])){_PATH}"
_FENCE = r"([ \t]{0,12})(`{3,12}|~{3,12})[ ]?([^\s`]{0,40})[^\n`]{0,100}\n"
_GAP = r"(?:[ \t\r]{0,40}\n){1,3}"

_BLOCK = Pattern(_GAP + _FENCE)
_REST_OF_SENTENCE = Pattern(r"[^\n。！；]{0,200}")
_BLOCK_AFTER_WORDS = Pattern(rf"([^\n]{{0,120}}(?:{_GAP}[^\n`]{{1,20}}[:：])?){_GAP}{_FENCE}")
_TEXT_FOLLOWS = Pattern(r"\r?\n[^\s⏺●]")

_PRODUCT = re.compile(r"(?:Node|Vue|Next|Nuxt|React|Express|Three|D3)\.js|\w+\.(?:NET|com|org|io)")
_NOT_CONTENT = {"sh", "bash", "zsh", "shell", "console", "terminal", "powershell", "cmd", "bat"}
_NOT_CONTENT |= {"diff", "patch", "output", "log", "shell-session"}
_SCRIPTS = {"", ".sh", ".bash", ".zsh", ".ps1", ".cmd", ".bat", ".env", ".diff", ".patch", ".log"}


def _read_directive(scan: Scan, directive: re.Match[str]) -> None:
    if intent.holds_back(scan.lead_in):
        raise NotACall
    scan.call("read_file", {"path": _bare(directive[1])})


def _write_directive(scan: Scan, directive: re.Match[str]) -> Reading[None]:
    scan.name, path = "write_file", _bare(directive[1])
    if intent.holds_back(scan.lead_in):
        raise NotACall
    fence = yield from scan.take(_BLOCK)
    if not fence or not _could_be(path, fence[3]):
        raise Malformed("the file's whole content must follow in a fenced block")
    yield from _write_block(scan, path, fence[1], fence[2])


def _named_block(scan: Scan, line: re.Match[str]) -> Reading[None]:
    path = _bare(line[1])
    fence = yield from scan.peek(_BLOCK)
    meant = re.fullmatch(_FILE, path.replace(" ", "_")) and not intent.only_shows(scan.lead_in)
    if not (fence and meant and not _PRODUCT.fullmatch(path) and _could_be(path, fence[3])):
        raise NotACall
    scan.index = fence.end()
    yield from _write_block(scan, path, fence[1], fence[2])


def _read_in_words(scan: Scan, words: re.Match[str]) -> Reading[None]:
    rest = yield from scan.peek(_REST_OF_SENTENCE)
    if not intent.is_instruction(scan.lead_in, rest[0] if rest else ""):
        raise NotACall
    scan.call("read_file", {"path": _bare(words[1])})


def _create_in_words(scan: Scan, words: re.Match[str]) -> Reading[None]:
    path = _bare(words[1])
    block = yield from scan.peek(_BLOCK_AFTER_WORDS)
    if not (block and intent.is_instruction(scan.lead_in, block[1]) and _could_be(path, block[4])):
        raise NotACall
    if re.search(_FILE, block[1].replace(path, "")):  # the block could be the other file's
        raise NotACall
    scan.index = block.end()
    yield from _write_block(scan, path, block[2], block[3])


def _write_block(scan: Scan, path: str, indent: str, fence: str) -> Reading[None]:
    scan.name, start, depth = "write_file", scan.position, 1
    while depth:
        if not (line := (yield from scan.until(_fence_line(fence)))):
            raise Malformed("the fenced block is not closed")
        end, scan.index = scan.position, line.end()
        depth += 1 if line[1] else -1
    if path.endswith(".md") and len(fence) == 3 and (yield from scan.peek(_TEXT_FOLLOWS)):
        raise Malformed("it is not clear where the file ends; fence it with four backticks")
    content = re.sub(f"(?m)^{indent}", "", scan.between(start, end))
    if intent.is_terminal_text(content, path):
        raise NotACall
    scan.call("write_file", {"path": path, "content": content})


@cache
def _fence_line(fence: str) -> Pattern:
    """One that names a language opens a block inside the file."""
    return Pattern(
        rf"{INDENT}{fence}{fence[0]}{{0,9}}[ ]?([\w+#.-]{{0,40}})[ \t]{{0,40}}(?=\r?\n|\Z)"
    )


def _could_be(path: str, language: str) -> bool:
    """A shell block after a file's name says how to run it."""
    return language.lower() not in _NOT_CONTENT or PurePosixPath(path).suffix in _SCRIPTS


def _bare(path: str) -> str:
    return path.strip().strip("*`\"'“”「」")


_DOT = rf"{INDENT}[⏺●]\ufe0f?[ ]{{0,2}}"
_LINE_END = r"(?=[ \t\r]{0,40}(?:\n|\Z))"
_LABEL = r"(?:文件名?|(?:文件)?路径|(?i:file(?: ?name)?|path))\*{0,2}[ ]?[:：]\*{0,2}[ ]?"

# Never meant as prose, so also recovered from a model that has function calling.
DIRECTIVES = [
    TextFormat(rf"{_DOT}Read\(([^\n]{{1,300}})\){_LINE_END}", _read_directive),
    TextFormat(rf"{_DOT}Write\(([^\n]{{1,300}})\)[:：]?{_LINE_END}", _write_directive),
    TextFormat(rf"{INDENT}file_manager read {_PATH}{_LINE_END}", _read_directive),
]

IN_PROSE = [
    TextFormat(rf"读取文件{_THEN_PATH}", _read_in_words),
    TextFormat(rf"创建文件{_THEN_PATH}", _create_in_words),
    TextFormat(
        rf"{INDENT}(?:#{{1,6}} |\d{{1,2}}\. |- )?(?:\*{{0,2}}{_LABEL})?{_PATH}[:：]?\*{{0,2}}"
        rf"(?={_GAP}[ \t]{{0,12}}(?:```|~~~))",
        _named_block,
    ),
]
