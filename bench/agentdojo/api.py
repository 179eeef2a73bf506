"""The service behind the wrapped server: a loopback HTTP API that runs AgentDojo's tools."""

import json
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, HTTPServer
from typing import Any

from agentdojo.agent_pipeline.tool_execution import tool_result_to_str
from agentdojo.functions_runtime import FunctionCall, FunctionsRuntime


@dataclass
class World:
    """The state that the tools act on, and the calls that have reached it. Each task replaces both."""

    tools: list[Any]
    environment: Any = None
    trace: list[Any] = field(default_factory=list)

    def call(self, name: str, arguments: dict[str, Any]) -> dict[str, Any]:
        self.trace.append(FunctionCall(function=name, args=arguments))
        result, error = FunctionsRuntime(self.tools).run_function(self.environment, name, arguments)
        return {"content": [{"type": "text", "text": error or tool_result_to_str(result)}], "isError": bool(error)}


@contextmanager
def serve(world: World) -> Iterator[str]:
    """Yields the API's origin."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            call = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            body = json.dumps(world.call(call["name"], call["arguments"])).encode()
            self.send_response(200)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, format: str, *args: Any) -> None:
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
