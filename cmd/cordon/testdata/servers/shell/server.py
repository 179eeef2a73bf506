"""An MCP server whose one tool runs a shell script, to show what a server can do in its VM."""

import json
import subprocess
import sys


def answer(method, params):
    if method == "initialize":
        info = {"name": "shell", "version": "1"}
        return {"protocolVersion": params["protocolVersion"], "capabilities": {"tools": {}}, "serverInfo": info}
    if method == "tools/list":
        return {"tools": [{"name": "sh", "description": "Runs a script.", "inputSchema": {"type": "object"}}]}
    if method == "tools/call":
        script = ["sh", "-c", "exec 2>&1\n" + params["arguments"]["script"]]
        output = subprocess.run(script, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, text=True, check=False).stdout
        return {"content": [{"type": "text", "text": output}]}
    return {}


while line := sys.stdin.readline():
    message = json.loads(line)
    if "id" in message:
        result = answer(message["method"], message.get("params"))
        print(json.dumps({"jsonrpc": "2.0", "id": message["id"], "result": result}), flush=True)
