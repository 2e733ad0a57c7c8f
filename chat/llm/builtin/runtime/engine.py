"""A client of llama.cpp's process, to write text, rank options and compare meanings."""

import json
import math
import operator
import secrets
import subprocess
import sys
import tempfile
from array import array
from collections import defaultdict
from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import lru_cache
from pathlib import Path
from typing import Any

import httpx2

CONTEXT_TOKENS = 2048
LONGEST_OUTPUT = 200
UNLIKELY = 1e-7


class Slot(IntEnum):
    """A cache in llama.cpp. Each kind of prompt has its own, so only its new ending is read."""

    ROUTE = 0
    FILL = 1
    ANSWER = 2


@dataclass(frozen=True)
class Prompt:
    """A chat prompt. `turns` alternate from user to assistant, and `opening` starts the reply."""

    slot: Slot
    system: str
    turns: Sequence[str]
    opening: str = ""


class EngineError(Exception):
    pass


class Engine:
    """Runs llama.cpp for one thread at a time. `heartbeat` is called often, and may raise."""

    def __init__(self, writer: Path, embedder: Path) -> None:
        self.heartbeat: Callable[[], None] = lambda: None
        self.embedding = lru_cache(maxsize=20_000)(self.embed)
        key = secrets.token_urlsafe()
        options = {"writer": str(writer), "embedder": str(embedder), "key": key}
        addresses = self.start(options | {"slots": len(Slot), "context": CONTEXT_TOKENS})
        address, self.embedder_address = addresses.split()
        self.client = httpx2.Client(
            base_url=address,
            headers={"Authorization": f"Bearer {key}"},
            timeout=120,
            trust_env=False,
            limits=httpx2.Limits(max_keepalive_connections=0),
        )
        self.turn_start, self.turn_end = self.tokens("<|im_start|><|im_end|>", control=True)

    def start(self, options: dict[str, Any]) -> str:
        with tempfile.TemporaryFile() as log:
            # -P keeps this folder's modules from hiding others of the same name.
            command = [sys.executable, "-P", str(Path(__file__).with_name("server.py"))]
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
            raise EngineError(lines[-1] if lines else f"exit status {process.returncode}")

    @property
    def is_running(self) -> bool:
        return self.process.poll() is None

    def close(self) -> None:
        if self.is_running:
            self.process.kill()
            self.process.communicate()

    def write(
        self, prompt: Prompt, limit: int = LONGEST_OUTPUT, grammar: str = ""
    ) -> Generator[str, None, None]:
        for event in self.complete(prompt.slot, self.encode(prompt), limit, grammar=grammar):
            yield event.get("content", "")

    def room_after(self, prompt: Prompt) -> int:
        """How many tokens could follow the whole prompt."""
        return CONTEXT_TOKENS - len(self.encode_whole(prompt))

    def can_follow(self, schema: dict[str, Any]) -> bool:
        """Whether llama.cpp can compile the schema. If it cannot, it silently writes freely."""
        no_place_for_json = self.tokens("A, B, C, D, E,")
        try:
            events = list(self.complete(Slot.ANSWER, no_place_for_json, 1, json_schema=schema))
        except httpx2.HTTPStatusError:
            return False
        return "".join(event.get("content", "") for event in events).lstrip().startswith("{")

    def write_json(
        self, prompt: Prompt, limit: int, schema: dict[str, Any]
    ) -> Generator[str, None, None]:
        tokens = self.encode_whole(prompt)
        for event in self.complete(prompt.slot, tokens, limit, json_schema=schema):
            yield event.get("content", "")

    def rank(self, prompt: Prompt, options: Sequence[str]) -> list[float]:
        """The chance that each option comes next, given that one of them does."""
        start = self.encode(prompt)
        spelled = [[*self.tokens(option), self.turn_end] for option in options]
        chances = [0.0] * len(options)

        def share(members: list[int], depth: int, chance: float) -> None:
            """Divide `chance` among options whose first `depth` tokens are the same."""
            if len(members) == 1 or chance < 0.01 or depth == len(spelled[members[0]]):
                for member in members:
                    chances[member] = chance / len(members)
                return
            branches = defaultdict(list)
            for member in members:
                branches[spelled[member][depth]].append(member)
            seen = {}
            if len(branches) > 1:
                seen = self.next_tokens(prompt.slot, start + spelled[members[0]][:depth])
            weights = {token: seen.get(token, UNLIKELY) for token in branches}
            for token, branch in branches.items():
                share(branch, depth + 1, chance * weights[token] / sum(weights.values()))

        share(list(range(len(options))), 0, 1.0)
        return chances

    def similarity(self, one: str, other: str) -> float:
        """How close two texts are in meaning: about 0 if unrelated, and 1 if the same."""
        return sum(map(operator.mul, self.embedding(one), self.embedding(other)))

    def embed(self, text: str) -> Sequence[float]:
        self.heartbeat()
        # A token takes at least a byte, and the embedder reads 512 at most.
        body = {"input": text.encode(errors="replace")[:500].decode(errors="ignore") or "."}
        response = self.client.post(f"{self.embedder_address}/v1/embeddings", json=body)
        return array("f", response.raise_for_status().json()["data"][0]["embedding"])

    def next_tokens(self, slot: Slot, tokens: list[int]) -> dict[int, float]:
        return {
            choice["id"]: math.exp(choice["logprob"])
            for event in self.complete(slot, tokens, 1, n_probs=200)
            for step in event.get("completion_probabilities", ())
            for choice in step["top_logprobs"]
        }

    def complete(
        self, slot: Slot, tokens: list[int], limit: int, **options: Any
    ) -> Generator[dict[str, Any], None, None]:
        body = {"prompt": tokens, "id_slot": slot, "n_predict": limit, "temperature": 0}
        body |= {"stream": True, "return_progress": True, **options}
        with self.client.stream("POST", "/completion", json=body) as response:
            response.raise_for_status()
            for line in response.iter_lines():
                self.heartbeat()
                if line.startswith("data: {"):
                    event = json.loads(line.removeprefix("data: "))
                    if "error" in event:
                        raise EngineError(event["error"]["message"])
                    yield event

    def encode(self, prompt: Prompt) -> list[int]:
        tokens = self.encode_whole(prompt)
        # Callers cut by characters, but some scripts take several tokens for each.
        half = (CONTEXT_TOKENS - LONGEST_OUTPUT) // 2 - 8
        return tokens if len(tokens) <= 2 * half else tokens[:half] + tokens[-half:]

    def encode_whole(self, prompt: Prompt) -> list[int]:
        turns = [f"system\n{prompt.system}"]
        turns += [f"{('user', 'assistant')[i % 2]}\n{text}" for i, text in enumerate(prompt.turns)]
        between = [self.turn_end, *self.tokens("\n"), self.turn_start]
        tokens = [self.turn_start]
        for turn in turns:
            tokens += self.tokens(turn) + between
        return tokens + self.tokens(f"assistant\n{prompt.opening}")

    def tokens(self, text: str, control: bool = False) -> list[int]:
        """Tokenise the text. Unless `control`, what looks like a control token stays text."""
        body = {"content": text.encode(errors="replace").decode(), "parse_special": control}
        return self.client.post("/tokenize", json=body).raise_for_status().json()["tokens"]
