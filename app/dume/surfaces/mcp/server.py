"""The SDK's server, which both transports share."""

import json
import logging
from collections.abc import Callable
from functools import cache
from importlib.metadata import version
from typing import Any

from anyio import to_thread
from mcp import types
from mcp.server import Server, ServerRequestContext

from dume.core.errors import DumeError
from dume.core.redaction import redact
from dume.records.commit import HeldError
from dume.runtime import Runtime
from dume.surfaces.mcp.redacting import redacted_result
from dume.surfaces.mcp.tools import TOOLS, Caller, describe_tools, input_schema, run_tool

log = logging.getLogger(__name__)

Context = ServerRequestContext[Any]

INSTRUCTIONS = (
    "Dume is a memory that outlasts this conversation. Call cabinet_wake first and "
    "cabinet_refresh before you finish. Save lasting facts with dume_commit_state. "
    "entity_id says whose memory a tool uses; leave it out for this project's. "
    "Set global for what holds of the user in every project; they must approve it."
)
# Their size is promised, and some clients hand a model both the text and the structured copy.
_TEXT_ONLY = frozenset({"cabinet_wake"})


def create_server(runtime: Runtime, caller_of: Callable[[Context], Caller]) -> Server[Any]:
    @cache
    def listed() -> list[types.Tool]:
        return [*map(types.Tool.model_validate, describe_tools(runtime.settings.mcp_tools))]

    async def list_tools(_: Context, __: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=await to_thread.run_sync(listed))

    def answer(context: Context, asked: types.CallToolRequestParams) -> types.CallToolResult:
        try:
            content = run_tool(runtime, caller_of(context), asked.name, asked.arguments or {})
            if TOOLS[asked.name][0].effect != "reads":  # those have read the store redacted
                content = redacted_result(content)
            return _result(content, structured=asked.name not in _TEXT_ONLY)
        except HeldError as held:
            notes = [redact(held.message).text]
            return _result({"held": True, "id": held.proposal_id, "notes": notes})
        except DumeError as error:
            return _failure(error)
        except Exception:
            log.exception("A tool failed.")
            return _failure(DumeError("Dume failed; see its log."))

    return Server(
        "dume",
        version=version("dume-gateway"),
        instructions=INSTRUCTIONS,
        get_tool_input_schema=lambda name: input_schema(name) if name in TOOLS else None,
        on_list_tools=list_tools,
        on_call_tool=lambda context, asked: to_thread.run_sync(answer, context, asked),
    )


def _failure(error: DumeError) -> types.CallToolResult:
    message = redact(error.message).text
    return _result({"error": {"code": error.code, "message": message}}, failed=True)


def _result(
    content: dict[str, Any], *, failed: bool = False, structured: bool = True
) -> types.CallToolResult:
    text = json.dumps(content, ensure_ascii=False, separators=(",", ":"))
    return types.CallToolResult(
        content=[types.TextContent(text=text)],
        structured_content=content if structured else None,
        is_error=failed,
    )
