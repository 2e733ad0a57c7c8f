import hashlib
import json
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import gguf
import httpx2
import numpy as np
import pytest

from chat.llm.builtin import BuiltInModel
from chat.llm.builtin.runtime import machine, weights
from chat.llm.builtin.runtime.download import download
from chat.llm.builtin.runtime.weights import ensure_weights
from chat.llm.protocol import Abandoned, ModelError, Request, UserMessage

SIZES = ["num_hidden_layers", "num_attention_heads", "num_key_value_heads", "eos_token_id"]
CONFIG = dict.fromkeys([*SIZES, "bos_token_id"], 1) | {
    "model_type": "llama",
    **dict.fromkeys(["max_position_embeddings", "hidden_size", "intermediate_size"], 32),
    **dict.fromkeys(["rms_norm_eps", "rope_theta"], 0.5),
}
TOKENIZER = {"model": {"vocab": {"a": 0, "b": 1}, "merges": ["a b"]}, "added_tokens": []}
ROWS = np.repeat(np.arange(1, 33, dtype=np.float32), 32).reshape(32, 32)
PARTS = ["down", "up"]
HELLO = Request("", [UserMessage("Hello")])


def checkpoint(name="model.layers.0.self_attn.q_proj.weight"):
    data = (ROWS.view(np.uint32) >> 16).astype("<u2").tobytes()
    entry = {"dtype": "BF16", "shape": [32, 32], "data_offsets": [0, len(data)]}
    header = json.dumps({name: entry}).encode()
    return len(header).to_bytes(8, "little") + header + data


FILES = {
    "config.json": json.dumps(CONFIG).encode(),
    "tokenizer.json": json.dumps(TOKENIZER).encode(),
    "model.safetensors": checkpoint(),
}


class Handler(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.server.gate.wait()
        self.begin(self.server.status, len(self.content))

    def do_GET(self):
        hub = self.server
        start = int(self.headers.get("Range", "bytes=0-")[6:-1]) if hub.has_ranges else 0
        hub.fetched.append((self.path[1:], start))
        self.begin(206 if start else 200, len(self.content) - start)
        self.wfile.write(hub.spoil(self.content[start:]))

    @property
    def content(self):
        return self.server.files[self.path[1:]]

    def begin(self, status, length):
        self.send_response(status)
        self.send_header("Content-Length", length)
        self.send_header("ETag", hashlib.sha256(self.content).hexdigest())
        self.end_headers()

    def log_message(self, *args):
        pass


@pytest.fixture
def hub(monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.files, server.fetched, server.spoil = dict(FILES), [], bytes
        server.status, server.has_ranges, server.gate = 200, True, threading.Event()
        server.gate.set()
        server.url = lambda name: f"http://127.0.0.1:{server.server_port}/{name}"
        monkeypatch.setattr(weights, "hf_hub_url", lambda repo, name: server.url(name))
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def fetch(hub, folder):
    download(hub.url("model.safetensors"), folder / "file", lambda *counts: None)
    return (folder / "file").read_bytes()


def interrupt(hub, folder):
    hub.spoil = lambda content: content[:1000]
    with pytest.raises(httpx2.HTTPError):
        fetch(hub, folder)
    assert not (folder / "file").exists()
    hub.spoil = bytes


def ignore(note):
    pass


class Listener:
    text = progress = staticmethod(ignore)


@pytest.mark.parametrize(("has_ranges", "start"), [(True, 1000), (False, 0)])
def test_an_interrupted_download_carries_on(hub, tmp_path, has_ranges, start):
    hub.has_ranges = has_ranges
    interrupt(hub, tmp_path)
    assert fetch(hub, tmp_path) == FILES["model.safetensors"]
    assert hub.fetched[-1] == ("model.safetensors", start)


def test_a_file_that_changed_meanwhile_is_not_joined_to_the_old_part(hub, tmp_path):
    interrupt(hub, tmp_path)
    hub.files["model.safetensors"] = b"new" * 1000
    assert fetch(hub, tmp_path) == b"new" * 1000


def test_a_damaged_download_is_refused_and_fetched_again(hub, tmp_path):
    hub.spoil = lambda content: content[::-1]
    with pytest.raises(OSError, match="damaged"):
        fetch(hub, tmp_path)
    hub.spoil = bytes
    assert fetch(hub, tmp_path) == FILES["model.safetensors"]


def test_conversion_interleaves_rows_and_leaves_only_the_model(hub, tmp_path):
    path = ensure_weights("a/b", tmp_path, ignore)
    [tensor] = gguf.GGUFReader(path).tensors
    assert tensor.name == "blk.0.attn_q.weight"
    assert list(gguf.dequantize(tensor.data, tensor.tensor_type)[:4, 0]) == [1, 17, 2, 18]
    assert {file.name for file in path.parent.iterdir()} <= {path.name, "lock"}
    hub.status = 404
    assert ensure_weights("a/b", tmp_path, ignore) == path


def test_shards_and_added_tokens_make_one_file(hub, tmp_path):
    shards = {f"model.layers.0.mlp.{part}_proj.weight": f"{part}.safetensors" for part in PARTS}
    hub.files |= {file: checkpoint(name) for name, file in shards.items()}
    total = sum(len(hub.files[file]) for file in shards.values())
    added = [
        {"id": 2, "content": "<s>", "special": True},
        {"id": 3, "content": "<t>", "special": False},
    ]
    texts = {
        "config.json": CONFIG | {"model_type": "smollm3"},
        "tokenizer.json": TOKENIZER | {"added_tokens": added},
        weights.INDEX: {"weight_map": shards, "metadata": {"total_size": total}},
    }
    hub.files |= {name: json.dumps(content).encode() for name, content in texts.items()}
    heard = []
    made = gguf.GGUFReader(ensure_weights("a/b", tmp_path, heard.append))
    assert [tensor.name for tensor in made.tensors] == [f"blk.0.ffn_{p}.weight" for p in PARTS]
    assert made.fields["tokenizer.ggml.tokens"].contents() == ["a", "b", "<s>", "<t>"]
    assert made.fields["tokenizer.ggml.token_type"].contents() == [1, 1, 3, 4]
    assert {f"Downloading the built-in model: {share}%" for share in (50, 100)} <= set(heard)


def test_another_family_is_refused_before_its_weights_are_fetched(hub, tmp_path):
    hub.files["config.json"] = b'{"model_type": "other"}'
    with pytest.raises(ValueError, match="only SmolLM3"):
        ensure_weights("a/b", tmp_path, ignore)
    assert hub.fetched == [("config.json", 0)]


def test_the_site_takes_its_share_of_a_containers_memory(tmp_path, monkeypatch):
    limit = tmp_path / "memory.max"
    limit.write_text("200000000\n")
    monkeypatch.setattr(machine, "LIMITS", [limit])
    assert machine.usable_memory() < 190_000_000


def test_a_small_machine_is_told_before_anything_is_fetched(hub, tmp_path, monkeypatch):
    limit = tmp_path / "memory.max"
    limit.write_text("1000000\n")
    monkeypatch.setattr(machine, "LIMITS", [limit])
    with pytest.raises(ModelError, match=r"too little memory.*GB needed, 0.0 GB free"):
        BuiltInModel(cache_dir=tmp_path).reply(HELLO, Listener())
    limit.write_text("max\n")
    monkeypatch.setattr(machine, "MEMORY", 1)
    monkeypatch.setattr(machine, "DISK", 1e18)
    with pytest.raises(ModelError, match="disk has too little room"):
        BuiltInModel(cache_dir=tmp_path).reply(HELLO, Listener())
    assert not hub.fetched


def test_an_interrupted_conversion_is_redone_without_downloading(hub, tmp_path, monkeypatch):
    def die_halfway(source, target, on_tensor):
        target.write_bytes(b"GGUF and no more")
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(weights, "convert", die_halfway)
        with pytest.raises(KeyboardInterrupt):
            ensure_weights("a/b", tmp_path, ignore)
    assert len(gguf.GGUFReader(ensure_weights("a/b", tmp_path, ignore)).tensors) == 1
    assert len(hub.fetched) == len(FILES)


def test_starting_together_downloads_once(hub, tmp_path):
    with ThreadPoolExecutor(3) as pool:
        paths = set(pool.map(lambda _: ensure_weights("a/b", tmp_path, ignore), range(3)))
    assert len(paths) == 1
    assert len(hub.fetched) == len(FILES)


def test_each_failure_is_named_and_the_next_reply_tries_again(hub, tmp_path):
    model = BuiltInModel("a/b", tmp_path)
    hub.status = 404
    with pytest.raises(ModelError, match=r"could not be downloaded.*a/b.*404") as caught:
        model.reply(HELLO, Listener())
    assert (caught.value.cause, caught.value.usage) == ("outage", None)
    hub.status = 200
    with pytest.raises(ModelError, match="could not be loaded"):  # One tensor makes no model.
        model.reply(HELLO, Listener())


def test_a_waiting_reply_hears_progress_and_can_be_abandoned(hub, tmp_path):
    class Impatient:
        def progress(self, note):
            raise Abandoned(note)

    model = BuiltInModel("a/b", tmp_path)
    hub.status = 404
    hub.gate.clear()
    with pytest.raises(Abandoned, match="the built-in model"):
        model.reply(HELLO, Impatient())
    hub.gate.set()
    model.close()
