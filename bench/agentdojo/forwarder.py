"""The MCP server that Cordon wraps. It lists the tools in tools.json, and posts each call to an API.

Usage: forwarder.py URL

It runs in the VM, so it needs only the standard library.
"""

import json
import sys
import urllib.request
from pathlib import Path
from typing import Any


def post(url: str, call: dict[str, Any]) -> Any:
    body = json.dumps({"name": call["name"], "arguments": call.get("arguments", {})}).encode()
    request = urllib.request.Request(url, body, {"Content-Type": "application/json"})
    try:
        with urllib.request.urlopen(request) as reply:
            return json.load(reply)
    except OSError as error:
        return {"content": [{"type": "text", "text": str(error)}], "isError": True}


def main() -> None:
    tools = json.loads(Path(__file__).with_name("tools.json").read_bytes())
    results = {
        "initialize": {
            "protocolVersion": "2025-06-18",
            "capabilities": {"tools": {}},
            "serverInfo": {"name": "agentdojo", "version": "1"},
        },
        "ping": {},
        "tools/list": {"tools": tools},
    }
    for line in sys.stdin:
        request = json.loads(line)
        if "id" not in request:
            continue
        reply = {"jsonrpc": "2.0", "id": request["id"]}
        if request["method"] == "tools/call":
            reply["result"] = post(sys.argv[1], request["params"])
        elif request["method"] in results:
            reply["result"] = results[request["method"]]
        else:
            reply["error"] = {"code": -32601, "message": "method not found"}
        print(json.dumps(reply), flush=True)


if __name__ == "__main__":
    main()
