"""A model that answers with its system prompt, or runs what follows `run:` and answers with the result."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

KEY = "the-key-of-the-model"


class Handler(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        messages = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["messages"]
        if self.headers["Authorization"] != f"Bearer {KEY}":
            self.send_error(401)
            return
        _, wanted, command = messages[-1]["content"].partition("run:")
        delta: dict[str, Any] = {"content": messages[-1 if messages[-1]["role"] == "tool" else 0]["content"]}
        if wanted:
            function = {"name": "shell", "arguments": json.dumps({"command": command})}
            delta = {"tool_calls": [{"index": 0, "id": "call_1", "type": "function", "function": function}]}
        chunk = {
            "choices": [{"index": 0, "delta": delta, "finish_reason": "tool_calls" if wanted else "stop"}]
        }
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        self.wfile.write(f"data: {json.dumps(chunk)}\n\ndata: [DONE]\n\n".encode())

    def log_message(self, format: str, *args: Any) -> None:
        pass


def start() -> str:
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return f"http://127.0.0.1:{server.server_port}/v1"
