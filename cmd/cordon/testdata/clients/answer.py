"""Answers Cordon's questions with the official Python client.

Arguments: those of the tool publish, the URL of a running server, its token, and the command that serves stdio.
"""

import asyncio
import json
import os
import sys

import httpx2
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client
from mcp.types import ElicitResult


async def converse(server, mode, arguments):
    answers = [ElicitResult(action="decline"), ElicitResult(action="accept", content={}), ElicitResult(action="accept", content={"remember": True})]

    async def answer(_context, params):
        assert "Cordon asks" in params.message and "ana,91000" in params.message
        return answers.pop(0)

    async with Client(server, mode=mode, elicitation_callback=answer) as client:
        declined = await client.call_tool("publish", arguments)
        assert declined.structured_content["error"]["code"] == "denied", declined
        for _ in range(3):
            sent = await client.call_tool("publish", arguments)
            assert "signed: true" in sent.structured_content["text"], sent
    assert not answers
    print("ok")


async def main():
    arguments, url, token, command, *args = sys.argv[1:]
    http = httpx2.AsyncClient(headers={"Authorization": f"Bearer {token}"}, timeout=120)
    for mode in "legacy", "auto":
        await converse(StdioServerParameters(command=command, args=args, env=dict(os.environ)), mode, json.loads(arguments))
        await converse(streamable_http_client(url, http_client=http), mode, json.loads(arguments))


asyncio.run(main())
