"""Drives `bridge mcp` with the official client, which also checks each result against its schema."""

import asyncio
import json
import os
import subprocess
import sys
from pathlib import Path
from typing import Any

import jsonschema
from mcp import ClientSession, StdioServerParameters, stdio_client

BRIDGE = sys.argv[1]
CHECK = "python3 -B -c 'import m; assert m.f(1) == 2'"
VALIDATE = "if [ -e ../hang ]; then echo $$ >../started; sleep 600; fi; " + CHECK


def removal(text: str) -> dict[str, Any]:
    return {"changeSet": [{"kind": "replace_once", "path": "m.py", "match": text, "replace": ""}]}


def schema(name: str) -> Any:
    return json.loads(subprocess.check_output([BRIDGE, "schema", name]))


def has_ended() -> bool:
    """Whether the validation command that hung is gone."""
    process = Path("../started").read_text().strip()
    state = subprocess.run(["ps", "-o", "stat=", "-p", process], capture_output=True, text=True).stdout
    return bool(process) and state.strip()[:1] in ("", "Z")


async def until(holds: Any) -> None:
    async def poll() -> None:
        while not holds():
            await asyncio.sleep(0.02)

    await asyncio.wait_for(poll(), 60)


async def drive(session: ClientSession) -> None:
    progress: list[str] = []

    async def hear(_done: float, _total: Any, message: Any) -> None:
        progress.append(message)

    async def call(tool: str, fails: bool = False, **arguments: Any) -> Any:
        result = await session.call_tool(tool, arguments, progress_callback=hear)
        assert result.is_error == fails, result
        return result.structured_content or result.content[0].text

    await session.initialize()
    tools = {tool.name: tool.annotations for tool in (await session.list_tools()).tools}
    writers = {name for name, hints in tools.items() if not hints.read_only_hint}
    assert writers == {"apply", "sift", "undo", "ledger_append"}
    assert {name for name, hints in tools.items() if hints.destructive_hint} == {"apply", "undo"}
    original = Path("m.py").read_text()

    assert (await call("measure", functions=True))["perFile"]["m.py"]["functions"][0]["name"] == "_dead"
    assert (await call("rank"))["candidates"][0]["path"] == "m.py"
    assert (await call("refs", target="f"))["definitions"][0]["line"] == 5
    assert (await call("why", target="f"))["answers"][0]["line"] == 5
    assert "outside the root" in await call("measure", fails=True, paths=["../elsewhere.py"])
    assert "--all" in await call("measure", fails=True, paths=["--all"])
    [proposal] = (await call("suggest"))["proposals"]
    jsonschema.validate(proposal, schema("proposal"))
    assert not jsonschema.Draft202012Validator(schema("proposal")).is_valid({"changeSet": [{"kind": "rm"}]})
    assert not jsonschema.Draft202012Validator(schema("config")).is_valid({"validat": "x"})

    assert "unknown field" in await call("apply", fails=True, proposal=proposal, validate="true")
    refused = await call("apply", fails=True, proposal=removal("    if x > 9:\n        return 0\n"))
    assert refused["errorCode"] == "SIMPLIFY_CHANGES_BEHAVIOUR"
    jsonschema.validate(refused, schema("report"))
    assert "-def _dead" in (await call("apply", proposal=proposal, dryRun=True))["diff"]

    Path("../hang").touch()
    pending = asyncio.create_task(call("apply", proposal=proposal))
    await until(Path("../started").exists)
    assert Path("m.py").read_text() == original, "the change is tried in a workspace"
    pending.cancel()
    await until(has_ended)
    assert Path("m.py").read_text() == original
    Path("../hang").unlink()

    report = await call("apply", proposal=proposal)
    assert report["validated"] and report["isolated"] and any(line.startswith("running") for line in progress)
    assert (await call("sift"))["parts"][0]["kept"]
    await call("ledger_append", entry=report, summary="--dead code")
    assert (await call("ledger"))["rounds"][0]["proposalSummary"] == "--dead code"
    await call("undo")
    assert Path("m.py").read_text() == original

    # The client goes away in the middle of a call.
    Path("../started").unlink()
    Path("../hang").touch()
    abandoned.append(asyncio.create_task(call("apply", proposal=proposal)))
    await until(Path("../started").exists)


abandoned: list[Any] = []


async def main() -> None:
    server = StdioServerParameters(command=BRIDGE, args=["mcp", "--validate", VALIDATE], env=dict(os.environ))
    async with stdio_client(server) as streams, ClientSession(*streams) as session:
        await drive(session)
    await asyncio.gather(*abandoned, return_exceptions=True)
    await until(has_ended)
    assert "_dead" in Path("m.py").read_text()


asyncio.run(main())
