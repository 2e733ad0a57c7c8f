"""Turn a checkpoint (safetensors) into the quantised GGUF file that llama.cpp reads.

One tensor is in memory at a time, so converting takes less memory than running the model.
"""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import gguf
import numpy as np

ROWS_AT_ONCE = 64  # Small steps stay in the processor's cache and let other threads run.
# By `model_type`: the architecture, and llama.cpp's name for the way it splits text.
FAMILIES = {
    "smollm3": (gguf.MODEL_ARCH.SMOLLM3, "smaug-bpe"),
    "llama": (gguf.MODEL_ARCH.LLAMA, "smollm"),
}
Json = dict[str, Any]
Kind = gguf.GGMLQuantizationType


def check(config: Json) -> None:
    if config.get("model_type") not in FAMILIES:
        raise ValueError("only SmolLM3 and SmolLM2 can be converted")


def convert(source: Path, target: Path, on_tensor: Callable[[int, int], None]) -> None:
    """`source` holds config.json, tokenizer.json and the weights, in one file or several."""
    config = json.loads((source / "config.json").read_bytes())
    architecture, splitting = FAMILIES[config["model_type"]]
    writer = gguf.GGUFWriter(target, config["model_type"])
    describe_model(writer, config)
    writer.add_tokenizer_pre(splitting)
    describe_tokens(writer, json.loads((source / "tokenizer.json").read_bytes()))
    tensors = {
        name: tensor
        for shard in sorted(source.glob("*.safetensors"))
        for name, tensor in gguf.SafetensorsLocal(shard).tensors.items()
    }
    names = gguf.get_tensor_name_map(architecture, config["num_hidden_layers"])
    for name, tensor in tensors.items():
        new_name = names.get_name(name, try_suffixes=(".weight", ".bias"))
        if new_name is None:
            raise ValueError(f"the checkpoint has an unknown tensor, {name}")
        kind = kind_of(name, tensor.shape)
        shape = gguf.quant_shape_to_byte_shape(tensor.shape, kind)
        writer.add_tensor_info(new_name, shape, np.dtype(np.uint8), int(np.prod(shape)), kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_ti_data_to_file()
    for done, (name, tensor) in enumerate(tensors.items()):
        on_tensor(done, len(tensors))
        # Rows of bytes, mapped into memory and not loaded.
        stored = np.asarray(tensor.mmap_bytes()).reshape(*tensor.shape[:-1] or (1,), -1)
        if "q_proj" in name:
            stored = interleave(stored, config["num_attention_heads"])
        elif "k_proj" in name:
            stored = interleave(stored, config["num_key_value_heads"])
        stored_as = getattr(Kind, tensor.dtype)
        writer.write_tensor_data(quantise(stored, stored_as, kind_of(name, tensor.shape)))
    writer.close()


def kind_of(name: str, shape: tuple[int, ...]) -> Kind:
    """The vocabulary's table also scores each next token, and suffers most from four bits."""
    if len(shape) == 1:
        return Kind.F32
    return Kind.Q4_0 if name.startswith("model.layers.") else Kind.Q8_0


def describe_model(writer: gguf.GGUFWriter, config: Json) -> None:
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)


def describe_tokens(writer: gguf.GGUFWriter, tokenizer: Json) -> None:
    """An added token that is not special, such as <tool_call>, is one that the model writes."""
    added = {token["content"]: token for token in tokenizer["added_tokens"]}
    ids = tokenizer["model"]["vocab"] | {text: token["id"] for text, token in added.items()}
    kinds = {
        text: gguf.TokenType.CONTROL if token["special"] else gguf.TokenType.USER_DEFINED
        for text, token in added.items()
    }
    tokens = sorted(ids, key=ids.get)
    writer.add_tokenizer_model("gpt2")
    writer.add_token_list(tokens)
    writer.add_token_types([kinds.get(token, gguf.TokenType.NORMAL) for token in tokens])
    merges = tokenizer["model"]["merges"]
    writer.add_token_merges([pair if isinstance(pair, str) else " ".join(pair) for pair in merges])


def interleave(weights: np.ndarray, heads: int) -> np.ndarray:
    """Reorder a head's rows: the checkpoint rotates its two halves, and llama.cpp neighbours."""
    halves = weights.reshape(heads, 2, -1, weights.shape[1])
    return halves.swapaxes(1, 2).reshape(weights.shape)


def quantise(stored: np.ndarray, stored_as: Kind, kind: Kind) -> np.ndarray:
    parts = np.split(stored, range(ROWS_AT_ONCE, len(stored), ROWS_AT_ONCE))
    return np.concatenate([gguf.quantize(gguf.dequantize(rows, stored_as), kind) for rows in parts])
