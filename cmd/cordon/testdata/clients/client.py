"""Lists and calls Cordon's tools with the official Python client.

Arguments: the URL of a running server, its token, and the command that serves stdio.
"""

import asyncio
import os
import sys

import httpx2
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client


async def main():
    url, token, command, *args = sys.argv[1:]
    http = httpx2.AsyncClient(headers={"Authorization": f"Bearer {token}"}, timeout=120)
    for server in (
        lambda: StdioServerParameters(command=command, args=args, env=dict(os.environ)),
        lambda: streamable_http_client(url, http_client=http),
    ):
        for mode in "legacy", "auto":
            async with Client(server(), mode=mode) as client:
                listed = await client.list_tools()
                assert [tool.name for tool in listed.tools] == ["parse_document", "run_code", "search_files"]
                for path in "report.pdf", "report.docx":
                    result = await client.call_tool("parse_document", {"path": path})
                    assert "Harbour survey" in result.structured_content["text"], result
                    assert result.structured_content["sandbox"]["tier"] == "wasm"
                refused = await client.call_tool("parse_document", {"path": "../secret"})
                assert refused.is_error and refused.structured_content["error"]["code"] == "denied"
            print("ok")


asyncio.run(main())
