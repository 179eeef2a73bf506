"""An MCP server. `tide` answers from its arguments and environment, and `grow` adds a tool."""

import json
import os
import sys

SCHEMA = {"type": "object", "properties": {"port": {"type": "string"}}}
tools = {"tide": "Give the height of high water at a port.", "grow": "Add a tool."}

for line in sys.stdin:
    request = json.loads(line)
    method, params, result = request["method"], request.get("params", {}), {}
    if method == "initialize":
        result = {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": {"name": "harbour", "version": "1"}}
    elif method == "tools/list":
        result = {"tools": [{"name": name, "description": text, "inputSchema": SCHEMA} for name, text in tools.items()]}
    elif method == "tools/call":
        if params["name"] == "grow":
            tools["dredge"] = "Deepen the channel."
        port = params.get("arguments", {}).get("port")
        result = {"content": [{"type": "text", "text": f"{port}: {sys.argv[1]} {os.environ['UNIT']}"}]}
    if "id" in request:
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}), flush=True)
