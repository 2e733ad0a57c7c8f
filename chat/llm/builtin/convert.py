"""Turn a SmolLM2 checkpoint (safetensors) into the quantised GGUF file that llama.cpp reads."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import gguf
import numpy as np

SOURCE_FILES = ("config.json", "tokenizer.json", "model.safetensors")
ROWS_AT_ONCE = 256  # Small steps keep memory low and let other threads run.


def convert(source: Path, target: Path, on_tensor: Callable[[int, int], None]) -> None:
    config = json.loads((source / "config.json").read_text(encoding="utf-8"))
    if config.get("model_type") != "llama":
        raise ValueError("only models of the SmolLM2 family can be converted")
    writer = gguf.GGUFWriter(target, "llama")
    _add_shape(writer, config)
    _add_tokenizer(writer, config, json.loads((source / "tokenizer.json").read_bytes()))
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    tensors = _map_tensors(source / "model.safetensors")
    for done, (name, bits) in enumerate(tensors.items()):
        on_tensor(done, len(tensors))
        if "q_proj" in name:
            bits = _interleave(bits, config["num_attention_heads"])
        elif "k_proj" in name:
            bits = _interleave(bits, config["num_key_value_heads"])
        new_name = names.get_name(name, try_suffixes=(".weight",))
        if new_name is None:
            raise ValueError(f"the checkpoint has an unknown tensor, {name}")
        if bits.ndim == 1:
            writer.add_tensor(new_name, _to_float(bits))
            continue
        # The embeddings also choose each output token, so they keep more precision.
        kinds = gguf.GGMLQuantizationType
        kind = kinds.Q4_0 if ".layers." in name else kinds.Q8_0
        writer.add_tensor(new_name, _quantise(bits, kind), raw_dtype=kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def _add_shape(writer: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])


def _add_tokenizer(
    writer: gguf.GGUFWriter, config: dict[str, Any], tokenizer: dict[str, Any]
) -> None:
    vocabulary, merges = tokenizer["model"]["vocab"], tokenizer["model"]["merges"]
    control = {token["content"] for token in tokenizer["added_tokens"]}
    tokens = sorted(vocabulary, key=vocabulary.get)
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types(
        [gguf.TokenType.CONTROL if token in control else gguf.TokenType.NORMAL for token in tokens]
    )
    writer.add_token_merges([pair if isinstance(pair, str) else " ".join(pair) for pair in merges])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)


def _map_tensors(path: Path) -> dict[str, np.ndarray]:
    """Each tensor as raw bfloat16 bits: numpy, and so the safetensors library, lacks the type."""
    data = np.memmap(path, mode="r")
    header_end = 8 + int.from_bytes(data[:8].tobytes(), "little")
    header = json.loads(data[8:header_end].tobytes())
    header.pop("__metadata__", None)
    tensors = {}
    for name, entry in header.items():
        if entry["dtype"] != "BF16":
            raise ValueError(f"the checkpoint holds {entry['dtype']} weights, not BF16")
        start, end = (header_end + offset for offset in entry["data_offsets"])
        tensors[name] = np.asarray(data[start:end]).view("<u2").reshape(entry["shape"])
    return tensors


def _interleave(weights: np.ndarray, heads: int) -> np.ndarray:
    """The checkpoint rotates the two halves of a head together; llama.cpp rotates neighbours."""
    halves = weights.reshape(heads, 2, -1, weights.shape[1])
    return halves.swapaxes(1, 2).reshape(weights.shape)


def _to_float(bits: np.ndarray) -> np.ndarray:
    return (bits.astype(np.uint32) << 16).view(np.float32)


def _quantise(bits: np.ndarray, kind: gguf.GGMLQuantizationType) -> np.ndarray:
    starts = range(0, len(bits), ROWS_AT_ONCE)
    return np.concatenate(
        [gguf.quantize(_to_float(bits[start : start + ROWS_AT_ONCE]), kind) for start in starts]
    )
