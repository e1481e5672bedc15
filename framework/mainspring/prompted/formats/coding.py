"""How coding assistants name files. These shapes are close to prose, so they need their dialect."""

import re
from functools import cache, partial
from pathlib import PurePosixPath

from mainspring.prompted.cursor import Pattern, Reading
from mainspring.prompted.scan import Malformed, NotACall, Scan
from mainspring.prompted.text_format import INDENT, TextFormat

_FILE = r"[\w./\\~@+-]{0,200}(?:\.[A-Za-z][A-Za-z0-9]{0,12}|Makefile|Dockerfile|LICENSE)"
_PATH = rf"""(\*{{0,2}}(?:[`"'“「][^`"'”」\n]{{1,200}}[`"'”」]|{_FILE})\*{{0,2}})"""
# Chinese runs on without spaces, so a path that follows at once must begin in ASCII.
_THEN_PATH = rf"(?:[ ]?[:：][ ]?|[ ]|(?=[!-~“「])){_PATH}"
_FENCE = r"([ \t]{0,12})(`{3,12}|~{3,12})[ ]?([^\s`]{0,40})[^\n`]{0,100}\n"
_GAP = r"(?:[ \t\r]{0,40}\n){1,3}"

_BLOCK = Pattern(_GAP + _FENCE)
_BLOCK_AFTER_WORDS = Pattern(rf"([^\n]{{0,120}}(?:{_GAP}[^\n`]{{1,20}}[:：])?){_GAP}{_FENCE}")
_TEXT_FOLLOWS = Pattern(r"\n[^\s⏺●]")
_UNCLEAR_END = "it is not clear where the file ends; use ⏺ Write and a longer fence than any so far"

_LANGUAGE = re.compile(r"[A-Za-z][\w+#-]*")
_PRODUCT = re.compile(r"(?:Node|Vue|Next|Nuxt|React|Express|Three|D3)\.js|\w+\.(?:NET|com|org|io)")
_NOT_CONTENT = {"sh", "bash", "zsh", "shell", "console", "terminal", "powershell", "cmd", "bat"}
_NOT_CONTENT |= {"diff", "patch", "output", "log", "shell-session"}
_SCRIPTS = {"", ".sh", ".bash", ".zsh", ".ps1", ".cmd", ".bat", ".env", ".diff", ".patch", ".log"}


def _read_directive(scan: Scan, directive: re.Match[str]) -> None:
    scan.is_directive = True
    scan.call("read_file", {"path": _bare(directive[1])})


def _write_directive(scan: Scan, directive: re.Match[str]) -> Reading[None]:
    scan.name, scan.is_directive, path = "write_file", True, _bare(directive[1])
    fence = yield from scan.take(_BLOCK)
    if not fence or not _could_be(path, fence[3]):
        raise Malformed("the file's whole content must follow in a fenced block")
    _refuse_inner_block(scan, fence)
    content = yield from _read_block(scan, path, fence[1], fence[2])
    _write(scan, path, content, fence[2])


def _named_block(scan: Scan, line: re.Match[str]) -> Reading[None]:
    path = _bare(line[1])
    fence = yield from scan.peek(_BLOCK)
    is_file = re.fullmatch(_FILE, path.replace(" ", "_")) and not _PRODUCT.fullmatch(path)
    if not (fence and is_file and _could_be(path, fence[3])):
        raise NotACall
    scan.index, scan.is_directive = fence.end(), True
    _refuse_inner_block(scan, fence)
    content = yield from _read_block(scan, path, fence[1], fence[2])
    if _is_terminal_text(content, path):
        raise NotACall
    _write(scan, path, content, fence[2])


def _refuse_inner_block(scan: Scan, fence: re.Match[str]) -> None:
    """After a file, a bare fence of the same kind may be closing a block inside that file."""
    follows_a_file = any(call.name == "write_file" for call in scan.calls[-1:])
    if follows_a_file and not fence[3] and fence[2] in scan.between(0, scan.start):
        raise Malformed(_UNCLEAR_END)


def _read_in_words(scan: Scan, words: re.Match[str]) -> None:
    if scan.mid_line:  # the sentence may deny it, or describe a program
        scan.doubt()
    scan.call("read_file", {"path": _bare(words[1])})


def _create_in_words(scan: Scan, words: re.Match[str]) -> Reading[None]:
    path = _bare(words[1])
    block = yield from scan.peek(_BLOCK_AFTER_WORDS)
    if not (block and _could_be(path, block[4])):
        raise NotACall
    if block[1].strip(" \r:："):
        scan.doubt()
    scan.index = block.end()
    content = yield from _read_block(scan, path, block[2], block[3])
    _write(scan, path, content, block[3])


def _read_block(scan: Scan, path: str, indent: str, fence: str) -> Reading[str]:
    scan.name, start, depth = "write_file", scan.position, 1
    while depth:
        if not (line := (yield from scan.until(_fence_line(fence)))):
            raise Malformed("the fenced block is not closed")
        end, scan.index = scan.position, line.end()
        if len(line[1]) <= len(indent):  # one that is further in is the file's, as in a docstring
            depth += 1 if line[2].strip() else -1
    is_markdown = PurePosixPath(path).suffix.lower() in (".md", ".mdx", ".markdown")
    if is_markdown and len(fence) == 3 and (yield from scan.peek(_TEXT_FOLLOWS)):
        raise Malformed(_UNCLEAR_END)
    return re.sub(f"(?m)^{indent}", "", scan.between(start, end))


def _write(scan: Scan, path: str, content: str, fence: str) -> None:
    scan.call("write_file", {"path": path, "content": content})
    scan.check_sequel(partial(_other_ending, fence))


def _other_ending(fence: str, sequel: str) -> str | None:
    """A later fence that closes no block of its own could be the one that closes the file."""
    depth = 0
    for line in _fence_line(fence).whole.finditer(sequel):
        depth += 1 if _LANGUAGE.fullmatch(line[2].strip()) else -1
        if depth < 0:
            return _UNCLEAR_END
    return _UNCLEAR_END if depth or sequel.count(fence) % 2 else None


@cache
def _fence_line(fence: str) -> Pattern:
    """Its indent, and what follows the fence. With anything there, it opens a block."""
    mark = fence[0]
    return Pattern(rf"^([ \t]{{0,80}}){fence}{mark}{{0,40}}([^\n{mark}]{{0,800}})$")


def _is_terminal_text(content: str, path: str) -> bool:
    """A command that uses the file, or what running it printed."""
    name = re.escape(path.rpartition("/")[2])
    command = rf"(?:[a-z][\w.-]* (?:\S+ ){{0,6}}|\./)(?:\S*/)?{name}(?!\S)"
    return bool(re.match(rf"\$ \w|Traceback \(most|{command}", content))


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
