"""Analyses a workbook in one session with the official Python client, and prints the workbook that it makes.

Arguments: the steps as JSON, and the command that serves stdio.
"""

import asyncio
import json
import os
import sys

from mcp import Client, StdioServerParameters


async def main():
    steps, command, *args = sys.argv[1:]
    async with Client(StdioServerParameters(command=command, args=args, env=dict(os.environ))) as client:
        session = "new"
        for step in json.loads(steps):
            value, images = step.pop("value", None), step.pop("images", 0)
            result = await client.call_tool("run_code", {"language": "python", "session": session, **step})
            reply = result.structured_content
            assert (reply["exit_code"], reply["stderr"], reply.get("value")) == (0, "", value), reply
            assert [block.type for block in result.content].count("image") == images, reply
            session = reply.get("session")
        assert session is None
        (book,) = reply["files"]
        print((await client.call_tool("parse_document", {"path": book["uri"]})).structured_content["text"])


asyncio.run(main())
