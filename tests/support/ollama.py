"""Ollama on loopback: the real one, and a stand-in that answers as version 0.24.0 was seen to."""

import json
import os
import re
import subprocess
import threading
from collections import deque
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support.waiting import until

MODELFILE = '''FROM {weights}
PARAMETER temperature 0
PARAMETER stop <|im_end|>
TEMPLATE """<|im_start|>system
{{ .System }}{{ range .Tools }}
{{ json .Function }}{{ end }}<|im_end|>
{{ range .Messages }}{{ if ne .Role "system" }}<|im_start|>{{ .Role }}
{{ if .Thinking }}<think>{{ .Thinking }}</think>{{ end -}}
{{ .Content }}{{ range .ToolCalls }}<tool_call>
{"name": "{{ .Function.Name }}", "arguments": {{ .Function.Arguments }}}
</tool_call>{{ end }}<|im_end|>
{{ end }}{{ end }}<|im_start|>assistant
"""
'''
# The smallest model imitates what it sees: calls at first, and only the result once it has come.
# The branch that is never taken tells Ollama how a call begins.
WITH_EXAMPLES = '''FROM {weights}
PARAMETER temperature 0
PARAMETER stop <|im_end|>
TEMPLATE """{{ if lt (len .Messages) 3 }}<|im_start|>system
{{ range .Tools }}{{ json .Function }}{{ end }}<|im_end|>
<|im_start|>user
Where is order A-7?<|im_end|>
<|im_start|>assistant
<tool_call>
{"name": "get_order", "arguments": {"order_id": "A-7"}}
</tool_call><|im_end|>
<|im_start|>user
Where is order A-315?<|im_end|>
<|im_start|>assistant
<tool_call>
{"name": "get_order", "arguments": {"order_id": "A-315"}}
</tool_call><|im_end|>
{{ end }}{{ range .Messages }}{{ if eq .Role "user" }}<|im_start|>user
{{ .Content }}<|im_end|>
{{ else if eq .Role "tool" }}<|im_start|>user
The records say: {{ .Content }}
Repeat what the records say.<|im_end|>
{{ else if eq .Role "assistant" }}<|im_start|>assistant
{{ if false }}{{ if .ToolCalls }}<tool_call>{{ end }}{{ end }}What do the records say?<|im_end|>
{{ end }}{{ end }}<|im_start|>assistant
"""
'''


@contextmanager
def real_ollama(folder, weights, window, recipe=MODELFILE):
    """Yields the address of a server whose one model is called `smol`."""
    env = {"PATH": os.environ["PATH"], "HOME": str(folder), "OLLAMA_HOST": "127.0.0.1:0"}
    env |= {"OLLAMA_CONTEXT_LENGTH": str(window), "OLLAMA_NO_CLOUD": "1"}
    log, modelfile = folder / "ollama.log", folder / "Modelfile"
    modelfile.write_text(recipe.replace("{weights}", str(weights)))
    with log.open("w") as output:
        server = subprocess.Popen(["ollama", "serve"], env=env, stdout=output, stderr=output)
    try:
        until(lambda: "Listening on" in log.read_text(), 30)
        env["OLLAMA_HOST"] = re.search(r"Listening on (\S+)", log.read_text())[1]
        create = ["ollama", "create", "smol", "-f", modelfile]
        subprocess.run(create, env=env, check=True, capture_output=True)
        yield f"http://{env['OLLAMA_HOST']}/v1"
    finally:
        server.terminate()
        server.wait()


class StandIn(ThreadingHTTPServer):
    """Each entry of `replies` is the messages of one streamed reply. A token is four bytes."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.window, self.is_loaded, self.done_reason = 4096, False, "stop"
        self.replies, self.requests = deque(), []
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        loaded = [{"name": "other:latest", "context_length": 2048}]
        if self.server.is_loaded:
            loaded.append({"name": "Qwen3:latest", "context_length": self.server.window})
        self.answer(
            200, "Ollama is running" if self.path == "/" else json.dumps({"models": loaded})
        )

    def do_POST(self):
        raw = self.rfile.read(int(self.headers["Content-Length"]))
        server, body, tokens = self.server, json.loads(raw), len(raw) // 4
        server.is_loaded = True
        server.requests.append(body)
        if (self.path, body.get("truncate"), body.get("shift")) != ("/api/chat", False, False):
            return self.answer(400, '{"error": "this request could have been cut"}')
        if tokens > server.window:
            return self.answer(400, '{"error": "the input length exceeds the context length"}')
        reply = server.replies.popleft() if server.replies else [{"content": "Yes."}]
        lines = [{"message": {"role": "assistant", **one}, "done": False} for one in reply]
        counts = {"prompt_eval_count": tokens, "eval_count": len(reply)}
        lines.append({"done": True, "done_reason": server.done_reason, **counts})
        text = "".join(json.dumps(line, ensure_ascii=False) + "\n" for line in lines)
        self.answer(200, text, "application/x-ndjson")

    def answer(self, status, text, kind="application/json"):
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *_):
        """Keep the access log out of the test output."""
