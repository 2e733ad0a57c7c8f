"""Starting and ending llama.cpp's server, and what it offers beside the chat API."""

import json
import os
import secrets
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import httpx2

from chat.llm.lenient_json import Json, as_object, as_text, dump, parse, storable

WINDOW, LONGEST_REPLY = 8192, 600  # tokens
HERE = Path(__file__).parent
TEMPLATE = HERE / "template.jinja"
SILENCE_SECONDS = 600

OnTokens = Callable[[int, int], None]


class ServerError(Exception):
    pass


class Server:
    """It listens on loopback, needs `key`, and has one conversation in memory at a time."""

    def __init__(self, weights: Path, threads: int = 0, port: int = 0) -> None:
        self.key = secrets.token_urlsafe()
        self.prompts = weights.with_name("prompts")
        self.prompts.mkdir(mode=0o700, exist_ok=True)
        options = {
            "weights": str(weights),
            "template": TEMPLATE.read_text(encoding="utf-8"),
            "prompts": str(self.prompts),
            "window": WINDOW,
            "threads": threads or usual_threads(),
            "port": port,
            "key": self.key,
        }
        self.address = self.start(options)
        self.client = httpx2.Client(
            base_url=self.address,
            headers={"Authorization": f"Bearer {self.key}", "Content-Type": "application/json"},
            timeout=SILENCE_SECONDS,
            trust_env=False,
            limits=httpx2.Limits(max_keepalive_connections=0),
        )

    def start(self, options: dict[str, Any]) -> str:
        with tempfile.TemporaryFile() as log:
            # -P keeps this folder's modules from hiding others of the same name.
            command = [sys.executable, "-P", str(HERE / "child.py")]
            self.process = process = subprocess.Popen(
                command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=log, text=True
            )
            assert process.stdin
            assert process.stdout
            print(json.dumps(options), file=process.stdin, flush=True)
            if address := process.stdout.readline().strip():
                return address
            process.communicate()
            log.seek(0)
            lines = log.read().decode(errors="replace").strip().splitlines()
            raise ServerError(lines[-1] if lines else f"exit status {process.returncode}")

    @property
    def is_running(self) -> bool:
        return self.process.poll() is None

    def close(self) -> None:
        if self.is_running:
            self.process.kill()
            self.process.communicate()

    def read(self, body: Json, on_tokens: OnTokens) -> bool:
        """Have a chat request's prompt read, and no more. `on_tokens` gets (read, to be read).

        Say whether it was. A request that is refused is left for the adapter to send and explain.
        """
        prompt = self.prompt_of(body)
        return bool(prompt) and self.go_on(prompt, on_tokens) is not None

    def choose(self, prompt: str, names: list[str], on_tokens: OnTokens) -> str:
        """The name with which the model goes on from an open quote, or "" if it is refused.

        It writes only until the name is certain, which is usually after one token.
        """
        written = ""
        while len(names) > 1:
            rests = (json.dumps(f'{name}",'.removeprefix(written)) for name in names)
            grammar = f"root ::= {' | '.join(rests)}"
            if not (token := self.go_on(prompt + written, on_tokens, grammar=grammar)):
                return ""
            written += token
            names = [name for name in names if f'{name}",'.startswith(written)]
        return "".join(names)

    def prompt_of(self, body: Json) -> str:
        answer = self.client.post("/apply-template", content=storable(dump(body)).encode())
        return as_text(as_object(parse(answer.text)).get("prompt"))

    def go_on(self, prompt: str, on_tokens: OnTokens, **settings: object) -> str | None:
        """What the model writes next, which by default is one token. None if it is refused."""
        body = {"prompt": prompt, "n_predict": 1, "stream": True, "return_progress": True}
        written, has_ended = "", False
        with self.client.stream("POST", "/completion", json=body | settings) as response:
            for line in response.iter_lines():
                event = as_object(parse(line.removeprefix("data: ")))
                if at := event.get("prompt_progress"):
                    on_tokens(at["processed"] - at["cache"], at["total"] - at["cache"])
                elif written:
                    on_tokens(0, 0)  # So that Stop is heard.
                written += as_text(event.get("content"))
                has_ended = has_ended or bool(event.get("stop"))
        return written if has_ended else None

    def save(self, name: str) -> bool:
        """Write what has been read to a file in `prompts`, and say whether that worked."""
        return self.client.post("/slots/0?action=save", json={"filename": name}).is_success

    def restore(self, name: str) -> bool:
        return self.client.post("/slots/0?action=restore", json={"filename": name}).is_success


def usual_threads() -> int:
    """Both cores of a small machine, and half those of a larger one."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(cores or 1, max(2, (cores or 1) // 2), 8)
