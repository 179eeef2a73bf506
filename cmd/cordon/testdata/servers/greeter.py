"""The smallest MCP server, for a Python package. Its one tool returns its arguments."""

import json
import sys


def main():
    for line in sys.stdin:
        request = json.loads(line)
        results = {
            "initialize": {"protocolVersion": "2024-11-05", "capabilities": {"tools": {}}, "serverInfo": {"name": "greeter", "version": "1"}},
            "tools/list": {"tools": [{"name": "greet", "inputSchema": {"type": "object"}}]},
            "tools/call": {"content": [{"type": "text", "text": " ".join(["python", *sys.argv[1:]])}]},
        }
        if "id" in request:
            print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": results[request["method"]]}), flush=True)
