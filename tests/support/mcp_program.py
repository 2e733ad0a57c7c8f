"""An MCP server over stdio, of an earlier revision. With no SDK, it starts at once.

`count` says how often it was called and in which process, `ask` puts its `text` to the user,
`wait` ends once the file `until` exists, `flood` says too much, and `crash` ends the program.
`ask` stops waiting once the file `gives_up` exists.
With STUBBORN set, it outlives its input and SIGTERM.
"""

import json
import os
import signal
import sys
import threading
import time
from itertools import count
from pathlib import Path
from queue import SimpleQueue

COMMAND = [sys.executable, "-I", "-S", __file__]
counter, answers, lock = count(1), {}, threading.Lock()


def say(**message):
    with lock:
        print(json.dumps(message | {"jsonrpc": "2.0"}), flush=True)


def call(number, name, arguments):
    answer = {"pid": os.getpid()}
    if "begun" in arguments:
        Path(arguments["begun"]).touch()
    while "until" in arguments and not Path(arguments["until"]).exists():
        time.sleep(0.01)
    if name == "count":
        answer["count"] = next(counter)
    elif name == "ask":
        answers[f"q{number}"] = inbox = SimpleQueue()
        form = {"type": "object", "properties": {"name": {"type": "string"}}}
        params = {"message": arguments["text"], "requestedSchema": form}
        say(id=f"q{number}", method="elicitation/create", params=params)
        if "gives_up" in arguments:
            while not Path(arguments["gives_up"]).exists():
                time.sleep(0.01)
        answer = "Too late." if "gives_up" in arguments else inbox.get()
    elif name == "flood":
        answer = "x" * 6_000_000
    elif name == "crash":
        os._exit(1)
    text = answer if isinstance(answer, str) else json.dumps(answer)
    # The id comes last, as it does from the TypeScript SDK.
    say(result={"content": [{"type": "text", "text": text}]}, id=number)


def serve():
    for line in sys.stdin:
        match json.loads(line):
            case {"method": "initialize", "id": number}:
                info = {"serverInfo": {"name": "plain", "version": "1"}, "capabilities": {}}
                say(id=number, result={"protocolVersion": "2025-06-18", **info})
            case {"method": "tools/call", "id": number, "params": params}:
                asked = [number, params["name"], params["arguments"]]
                threading.Thread(target=call, args=asked, daemon=True).start()
            case {"method": _, "id": number}:
                say(id=number, error={"code": -32601, "message": "Method not found"})
            case {"id": number, "result": result}:
                answers[number].put(result)


if __name__ == "__main__":
    if "STUBBORN" in os.environ:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
    serve()
    time.sleep(60 if "STUBBORN" in os.environ else 0)
