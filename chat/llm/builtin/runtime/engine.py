"""What is asked of llama.cpp: to write, to rank options, and to compare meanings."""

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
from dataclasses import dataclass, replace
from enum import IntEnum
from functools import lru_cache
from pathlib import Path
from typing import Any

import httpx2

CONTEXT_TOKENS = 2048
LONGEST_OUTPUT = 200
UNLIKELY = 1e-7


class Slot(IntEnum):
    """Each kind of prompt has its own cache, so that only its new ending has to be read."""

    ROUTE = 0
    FILL = 1
    ANSWER = 2


@dataclass(frozen=True)
class Prompt:
    """`turns` alternate between user and assistant. `opening` starts the assistant's reply."""

    slot: Slot
    system: str
    turns: Sequence[str]
    opening: str = ""

    def opened(self, opening: str) -> "Prompt":
        return replace(self, opening=opening)


class EngineError(Exception):
    pass


class Engine:
    """For one thread at a time. `heartbeat` is called as work goes on, and may raise to end it."""

    def __init__(self, writer: Path, embedder: Path) -> None:
        self.heartbeat: Callable[[], None] = lambda: None
        self._embedding = lru_cache(maxsize=20_000)(self._embed)
        key = secrets.token_urlsafe()
        options = {"writer": str(writer), "embedder": str(embedder), "key": key}
        addresses = self._start(options | {"slots": len(Slot), "context": CONTEXT_TOKENS})
        address, self._embedder_address = addresses.split()
        self._client = httpx2.Client(
            base_url=address,
            headers={"Authorization": f"Bearer {key}"},
            timeout=120,
            trust_env=False,
            limits=httpx2.Limits(max_keepalive_connections=0),
        )
        self._turn_start, self._turn_end = self._tokens("<|im_start|><|im_end|>", control=True)

    def _start(self, options: dict[str, Any]) -> str:
        with tempfile.TemporaryFile() as log:
            # -P keeps this folder's modules from hiding others of the same name.
            command = [sys.executable, "-P", str(Path(__file__).with_name("server.py"))]
            self._process = process = subprocess.Popen(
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
        return self._process.poll() is None

    def close(self) -> None:
        if self.is_running:
            self._process.kill()
            self._process.communicate()

    def write(
        self, prompt: Prompt, limit: int = LONGEST_OUTPUT, grammar: str = ""
    ) -> Generator[str, None, None]:
        for event in self._complete(prompt.slot, self._encode(prompt), limit, grammar=grammar):
            yield event.get("content", "")

    def room_after(self, prompt: Prompt) -> int:
        """How many tokens could follow the whole prompt."""
        return CONTEXT_TOKENS - len(self._encode_whole(prompt))

    def can_follow(self, schema: dict[str, Any]) -> bool:
        """llama.cpp writes freely if it cannot compile an object's schema, and does not say so."""
        no_place_for_json = self._tokens("A, B, C, D, E,")
        try:
            events = list(self._complete(Slot.ANSWER, no_place_for_json, 1, json_schema=schema))
        except httpx2.HTTPStatusError:
            return False
        return "".join(event.get("content", "") for event in events).lstrip().startswith("{")

    def write_json(
        self, prompt: Prompt, limit: int, schema: dict[str, Any]
    ) -> Generator[str, None, None]:
        tokens = self._encode_whole(prompt)
        for event in self._complete(prompt.slot, tokens, limit, json_schema=schema):
            yield event.get("content", "")

    def rank(self, prompt: Prompt, options: Sequence[str]) -> list[float]:
        """The chance that each option comes next, given that one of them does."""
        start = self._encode(prompt)
        spelled = [[*self._tokens(option), self._turn_end] for option in options]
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
                seen = self._next_tokens(prompt.slot, start + spelled[members[0]][:depth])
            weights = {token: seen.get(token, UNLIKELY) for token in branches}
            for token, branch in branches.items():
                share(branch, depth + 1, chance * weights[token] / sum(weights.values()))

        share(list(range(len(options))), 0, 1.0)
        return chances

    def similarity(self, one: str, other: str) -> float:
        """How close two texts are in meaning: about 0 if unrelated, and 1 if the same."""
        return sum(map(operator.mul, self._embedding(one), self._embedding(other)))

    def _embed(self, text: str) -> Sequence[float]:
        self.heartbeat()
        # A token takes at least a byte, and the embedder reads 512 at most.
        body = {"input": text.encode(errors="replace")[:500].decode(errors="ignore") or "."}
        response = self._client.post(f"{self._embedder_address}/v1/embeddings", json=body)
        return array("f", response.raise_for_status().json()["data"][0]["embedding"])

    def _next_tokens(self, slot: Slot, tokens: list[int]) -> dict[int, float]:
        return {
            choice["id"]: math.exp(choice["logprob"])
            for event in self._complete(slot, tokens, 1, n_probs=200)
            for step in event.get("completion_probabilities", ())
            for choice in step["top_logprobs"]
        }

    def _complete(
        self, slot: Slot, tokens: list[int], limit: int, **options: Any
    ) -> Generator[dict[str, Any], None, None]:
        body = {"prompt": tokens, "id_slot": slot, "n_predict": limit, "temperature": 0}
        body |= {"stream": True, "return_progress": True, **options}
        with self._client.stream("POST", "/completion", json=body) as response:
            response.raise_for_status()
            for line in response.iter_lines():
                self.heartbeat()
                if line.startswith("data: {"):
                    event = json.loads(line.removeprefix("data: "))
                    if "error" in event:
                        raise EngineError(event["error"]["message"])
                    yield event

    def _encode(self, prompt: Prompt) -> list[int]:
        tokens = self._encode_whole(prompt)
        # Callers cut by characters, but some scripts take several tokens for each.
        half = (CONTEXT_TOKENS - LONGEST_OUTPUT) // 2 - 8
        return tokens if len(tokens) <= 2 * half else tokens[:half] + tokens[-half:]

    def _encode_whole(self, prompt: Prompt) -> list[int]:
        turns = [f"system\n{prompt.system}"]
        turns += [f"{('user', 'assistant')[i % 2]}\n{text}" for i, text in enumerate(prompt.turns)]
        between = [self._turn_end, *self._tokens("\n"), self._turn_start]
        tokens = [self._turn_start]
        for turn in turns:
            tokens += self._tokens(turn) + between
        return tokens + self._tokens(f"assistant\n{prompt.opening}")

    def _tokens(self, text: str, control: bool = False) -> list[int]:
        """Unless `control`, text that looks like a control token stays text."""
        body = {"content": text.encode(errors="replace").decode(), "parse_special": control}
        return self._client.post("/tokenize", json=body).raise_for_status().json()["tokens"]
