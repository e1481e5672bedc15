"""The console in a real Chromium. With SCREENSHOTS=folder, each page is also saved there."""

import asyncio
import os
import shutil
from pathlib import Path

import pytest
from playwright.async_api import async_playwright, expect

from mainspring import Message, ReasoningDelta, TextDelta, TextReset
from mainspring.testing import call
from tests.starters.web.desk import TOKENS, Streamer, Till, signed
from tests.starters.web.notes import Office

SIZES = {"laptop": {"width": 1200, "height": 720}, "phone": {"width": 390, "height": 780}}
FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]
ORDER = """Order **A-17** is within its 30 days, so it can be refunded in full.

| Item | Ordered | Paid |
|---|---|--:|
| Electric kettle | 12 December | 649.00 |
"""


@pytest.fixture
async def page():
    """Any script error, policy violation or request to another host fails the test."""
    if not (chromium := shutil.which(os.environ.get("CHROMIUM", "chromium"))):
        give_up = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        give_up("Chromium is not installed. scripts/browser.sh installs it.")
    expect.set_options(timeout=15_000)
    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(executable_path=chromium, args=FLAGS)
        page = await browser.new_page(viewport=SIZES["laptop"])
        faults, urls = [], []
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda line: "Policy" in line.text and faults.append(line.text))
        page.on("request", lambda request: urls.append(request.url))
        yield page
        await browser.close()
    assert faults == []
    assert [url for url in urls if not url.startswith(urls[0].partition("#")[0])] == []


async def ask(page, question):
    await page.get_by_role("textbox", name="Message").fill(question)
    await page.keyboard.press("Enter")


async def open_page(page, name):
    if await page.get_by_role("button", name="Menu").is_visible():
        await page.get_by_role("button", name="Menu").click()
    await page.get_by_role("link", name=name).click()


async def check_layout(page, name):
    """Nothing makes the page scroll sideways."""
    assert await page.locator("main").evaluate("m => m.scrollWidth <= m.clientWidth")
    if folder := os.environ.get("SCREENSHOTS"):
        await page.screenshot(path=Path(folder, f"{name}.png"), animations="disabled")


def calling(*calls, text=""):
    return Message("assistant", text, tool_calls=calls)


@pytest.mark.parametrize("size", SIZES)
async def test_ask_watch_approve_and_find_the_refund_in_the_audit(serve, page, size):
    rest = asyncio.Event()
    refund = call("refund", order_id="A-17", amount=649)
    model = Streamer(
        [ReasoningDelta("I should look it up."), calling(call("find_order", order_id="A-17"))],
        [TextDelta("Void"), TextReset(), TextDelta(ORDER[:20]), rest, calling(refund, text=ORDER)],
        ["The refund is on its way. 退款已提交。"],
    )
    http = await serve(model=model)
    await page.set_viewport_size(SIZES[size])
    await page.goto(str(http.base_url))
    await expect(page.get_by_role("heading", name="Ask Desk")).to_be_visible()
    await check_layout(page, f"{size}-welcome")
    await ask(page, "My kettle leaks. Can I have a refund for order A-17?")

    await expect(page.locator(".answer")).to_have_text("Order A-17 is wi")
    await expect(page.locator(".thought")).to_contain_text("I should look it up.")
    await expect(page.locator(".call")).to_contain_text("Succeeded")
    rest.set()
    await expect(page.get_by_role("cell", name="Electric kettle")).to_be_visible()
    await expect(page.get_by_role("button", name="Approve")).to_be_enabled()
    await check_layout(page, f"{size}-approval")
    assert http.app.refunds == []

    await page.get_by_role("button", name="Approve").click()
    await expect(page.get_by_text("退款已提交。")).to_be_visible()
    assert http.app.refunds == [("A-17", 649)]

    await open_page(page, "Audit trail")
    record = page.locator("tr", has_text="refund")
    await expect(record).to_contain_text("Succeeded")
    await expect(record).to_contain_text("Approved by local")
    await check_layout(page, f"{size}-audit")
    for name, text in [("Beans", "ToolExecutor"), ("Tools", "Refund an order.")]:
        await open_page(page, name)
        await expect(page.get_by_text(text, exact=True)).to_be_visible()
        await check_layout(page, f"{size}-{name.lower()}")


async def test_a_past_conversation_is_reopened_and_decided_from_the_keyboard(serve, page):
    http = await serve(call("refund", order_id="A-17", amount=12345678901234567890), "I am sorry.")
    await http.post("/ask?conversation=a/b", content="Refund it")
    await page.goto(str(http.base_url))
    await page.get_by_role("link", name="Refund it").press("Enter")
    await expect(page.locator(".call dd").last).to_have_text("12345678901234567890")
    await expect(page.get_by_role("textbox", name="Message")).to_be_focused()
    for key in ["Shift+Tab", "Shift+Tab", "Shift+Tab", *"No", "Tab", "Enter"]:
        await page.keyboard.press(key)
    await expect(page.get_by_text("I am sorry.")).to_be_visible()
    assert http.model.requests[1].messages[-1].content.endswith("Reason: No")
    assert http.app.refunds == []


async def test_an_approver_signs_in_and_approves_someone_elses_call(serve, page):
    http = await serve(call("refund", order_id="A-17", amount=649), "Done.", tokens=TOKENS)
    await http.post("/ask", content="Refund it", headers=signed("ann"))
    await page.emulate_media(color_scheme="dark")
    await page.goto(str(http.base_url))
    for token in ("a-wrong-token", TOKENS["boss"]["token"]):
        await page.get_by_label("Access token").fill(token)
        await page.keyboard.press("Enter")
        if "wrong" in token:
            await expect(page.get_by_text("That token was refused.")).to_be_visible()
            await check_layout(page, "dark-sign-in")
    await open_page(page, "Approvals")
    await expect(page.locator(".call")).to_contain_text("Needs approval")
    await expect(page.get_by_role("link", name="Settings")).to_have_count(0)
    await check_layout(page, "dark-approvals")
    await page.get_by_role("button", name="Approve").click()
    await expect(page.locator(".call")).to_contain_text("Succeeded")
    assert http.app.refunds == [("A-17", 649)]


async def test_a_waiting_chat_catches_up_with_an_approval_given_elsewhere(serve, page):
    http = await serve(call("refund", order_id="A-17", amount=649), "Refunded, then.")
    run = (await http.post("/ask", json={"question": "Refund it", "conversation": "c"})).json()
    await page.clock.install()
    await page.goto(f"{http.base_url.join('/')}#/chat/c")
    await expect(page.locator(".call")).to_contain_text("Needs approval")
    decisions = {run["pending"][0]["id"]: True}
    await http.post(f"/runs/{run['run_id']}/decisions", json={"decisions": decisions})
    await page.clock.fast_forward(5000)
    await expect(page.get_by_text("Refunded, then.")).to_be_visible()


MARKUP = (
    '<img src="/x" onerror="document.title=1"> ![a](/y?private) [b](javascript:document.title=1)'
)
MARKDOWN = """# Title
1. **bold** and *slanted*, but not 2*3*4 or snake_case_name
   - `<b>`
2. ~~gone~~

> quoted
```html
<i>**kept**</i>
```"""


async def test_markdown_is_rendered_and_no_text_becomes_markup(serve, page):
    hard = ">" * 5000 + "[*_`" * 5000
    turns = [calling(call("find_order", order_id=f"{MARKUP}\u202e"))], [MARKUP], [MARKDOWN], [hard]
    http = await serve(model=Streamer(*turns))
    await page.goto(str(http.base_url))
    for count, question in enumerate([MARKUP, "Markdown", "Hard"], 1):
        await ask(page, question)
        await expect(page.locator(".thread > .meta")).to_have_count(count)
        await expect(page.get_by_role("button", name="Send")).to_be_visible()
    await expect(page.locator(".answer").first).to_contain_text('<img src="/x"')
    await expect(page.locator(".brief")).to_contain_text("\\u{202e}")
    assert await page.locator(".answer > div").nth(1).inner_html() == (
        '<h2>Title</h2><ol start="1"><li><p><strong>bold</strong> and <em>slanted</em>, but not '
        "2*3*4 or snake_case_name</p><ul><li><p><code>&lt;b&gt;</code></p></li></ul></li><li><p>"
        "<del>gone</del></p></li></ol><blockquote><p>quoted</p></blockquote>"
        '<pre tabindex="0"><code>&lt;i&gt;**kept**&lt;/i&gt;</code></pre>'
    )
    await expect(page.locator(".thread :is(img, a), #conversations img")).to_have_count(0)
    await open_page(page, "Audit trail")
    await expect(page.locator("td", has_text="onerror")).to_be_visible()
    await expect(page.locator("main :is(img, a)")).to_have_count(0)


async def test_escape_stops_a_run_and_a_refused_question_is_given_back(serve, page):
    http = await serve(call("restock"), max_body_bytes=200)
    await page.goto(str(http.base_url))
    await ask(page, "Restock")
    await expect(page.locator(".call")).to_contain_text("Running")
    await page.keyboard.press("Escape")
    await expect(page.locator(".call")).to_contain_text("Outcome unknown")
    await ask(page, "x" * 200)
    await expect(page.get_by_role("alert")).to_contain_text("web.max_body_bytes")
    await expect(page.get_by_role("textbox", name="Message")).to_have_value("x" * 200)


async def test_a_call_that_waits_shows_its_defaults_and_its_warning(serve, page):
    lost = call("pay", order="lost")
    http = await serve(lost, "Unsure.", lost, kind=Till)
    await page.goto(str(http.base_url))
    for question in ("Pay", "Again"):
        await page.get_by_role("textbox", name="Message").fill(question)
        await page.keyboard.press("Enter")
        await expect(page.locator(".call[data-state=paused] dd").last).to_have_text("600")
        if question == "Pay":
            await page.get_by_role("button", name="Approve").click()
            await expect(page.get_by_text("2 steps")).to_be_visible()
    await expect(page.get_by_role("alert")).to_contain_text("may have had its effect")


async def test_a_starters_page_shows_text_as_text_and_filters(serve, page):
    http = await serve(kind=Office)
    markup = "<img src=x onerror=alert(1)> **bold**"
    await http.post("/notes", json={"text": markup})
    await page.goto(f"{http.base_url}/#/notes")
    await expect(page.get_by_text("What people wrote.")).to_be_visible()
    await expect(page.locator("td span", has_text=markup)).to_be_visible()
    assert await page.locator("main img").count() == 0
    await page.get_by_label("Author").fill("bob")
    await page.get_by_role("button", name="Filter").click()
    await expect(page.get_by_text("There is nothing to show.")).to_be_visible()
