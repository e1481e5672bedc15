import asyncio
import os
import sys

from mainspring import ChatClient, ChatResponse, Message
from mainspring.testing import call
from tests.starters.web.desk import TOKENS

# More examples make a longer search: SCHEMATHESIS_EXAMPLES=200 pytest --timeout 0 ...
EXAMPLES = os.environ.get("SCHEMATHESIS_EXAMPLES", "5")
PHASES = "examples,coverage,fuzzing" if "SCHEMATHESIS_EXAMPLES" in os.environ else "fuzzing"
CHECKS = [
    "not_a_server_error",
    "status_code_conformance",
    "content_type_conformance",
    "response_headers_conformance",
    "response_schema_conformance",
]


class Obliging(ChatClient):
    """Asks for a refund on about half of all questions, so that paused runs are shown too."""

    async def call(self, request, on_delta=None):
        last = request.messages[-1]
        if request.run.run_id and last.role == "user" and len(last.content) % 2:
            refund = call("refund", order_id="A-17", amount=649)
            return ChatResponse(Message("assistant", tool_calls=(refund,)))
        # Generated tools can demand arguments that no fixed call has.
        ending = "length" if request.tool_choice == "required" else "stop"
        return ChatResponse(Message("assistant", "Yes."), ending)


async def test_schemathesis_finds_no_server_error_and_no_undescribed_reply(serve, tmp_path):
    account = TOKENS["ops"] | {"roles": ["approver", "auditor", "admin"]}
    http = await serve(model=Obliging(), gateway=True, tokens={"ops": account})
    http.headers["Authorization"] = f"Bearer {account['token']}"
    await http.post("/ask", json={"question": "Odd", "conversation": "c"})
    run = (await http.post("/ask", json={"question": "Odd"})).json()  # deleting "c" leaves this one
    # Real ids, or generated ones would only ever be answered with 404.
    (tmp_path / "schemathesis.toml").write_text(
        f'[dictionaries.runs]\nvalues = ["{run["run_id"]}"]\n'
        '[dictionaries.conversations]\nvalues = ["c"]\n'
        '[dictionaries.models]\nvalues = ["default"]\n'
        "[parameters]\n"
        '"path.run_id" = {dictionary = "runs", probability = 0.7}\n'
        '"path.id" = {dictionary = "conversations", probability = 0.7}\n'
        '"body.model" = {dictionary = "models", probability = 0.9}\n'
    )
    process = await asyncio.create_subprocess_exec(
        *[sys.executable, "-c", "from schemathesis.cli import schemathesis; schemathesis()"],
        *["run", str(http.base_url.join("/openapi.json")), "--no-color", "--seed", "1"],
        *["--checks", ",".join(CHECKS), "--phases", PHASES, "--max-examples", EXAMPLES],
        *["--header", f"Authorization: {http.headers['Authorization']}"],
        *["--generation-database", "none", "--suppress-health-check", "all"],
        stdout=asyncio.subprocess.PIPE,
    )
    report = (await process.communicate())[0].decode()
    print(report)
    assert process.returncode == 0
    assert "Tested: 19" in report
