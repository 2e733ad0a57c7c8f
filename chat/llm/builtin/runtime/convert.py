"""Turn a checkpoint (safetensors) into the quantised GGUF file that llama.cpp reads."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import gguf
import numpy as np

SOURCE_FILES = ("config.json", "tokenizer.json", "model.safetensors")
ROWS_AT_ONCE = 256  # Small steps keep memory low and let other threads run.
Json = dict[str, Any]
Kind = gguf.GGMLQuantizationType


def convert(source: Path, target: Path, on_tensor: Callable[[int, int], None]) -> None:
    config, tokenizer = (json.loads((source / name).read_bytes()) for name in SOURCE_FILES[:2])
    family = config.get("model_type")
    if family not in FAMILIES:
        raise ValueError("only models of the SmolLM2 family can be converted")
    architecture, describe = FAMILIES[family]
    writer = gguf.GGUFWriter(target, family)
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    describe(writer, config, tokenizer)
    names = gguf.get_tensor_name_map(architecture, config["num_hidden_layers"])
    tensors = gguf.SafetensorsLocal(source / SOURCE_FILES[2]).tensors
    for done, (name, tensor) in enumerate(tensors.items()):
        on_tensor(done, len(tensors))
        if name.startswith(("pooler.", "embeddings.position_ids")):  # Unused parts of BERT.
            continue
        # Rows of bytes, mapped into memory and not loaded.
        stored = tensor.mmap_bytes().reshape(*tensor.shape[:-1], -1)
        stored_as = gguf.GGMLQuantizationType[tensor.dtype]
        if "q_proj" in name:
            stored = interleave(stored, config["num_attention_heads"])
        elif "k_proj" in name:
            stored = interleave(stored, config["num_key_value_heads"])
        new_name = names.get_name(name, try_suffixes=(".weight", ".bias"))
        if new_name is None:
            raise ValueError(f"the checkpoint has an unknown tensor, {name}")
        if stored.ndim == 1 or name.startswith(("embeddings.position", "embeddings.token_type")):
            writer.add_tensor(new_name, np.array(gguf.dequantize(stored, stored_as)))
        else:
            # Only the language model's layers are large enough to be worth four bits.
            kind = Kind.Q4_0 if name.startswith("model.layers.") else Kind.Q8_0
            writer.add_tensor(new_name, quantise(stored, stored_as, kind), raw_dtype=kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def describe_smollm(writer: gguf.GGUFWriter, config: Json, tokenizer: Json) -> None:
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    add_tokens(writer, tokenizer, spell=str)
    merges = tokenizer["model"]["merges"]
    writer.add_token_merges([pair if isinstance(pair, str) else " ".join(pair) for pair in merges])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)


def describe_bert(writer: gguf.GGUFWriter, config: Json, tokenizer: Json) -> None:
    writer.add_layer_norm_eps(config["layer_norm_eps"])
    writer.add_causal_attention(False)
    writer.add_pooling_type(gguf.PoolingType.MEAN)
    writer.add_token_type_count(config["type_vocab_size"])
    writer.add_tokenizer_model("bert")
    # BERT marks the pieces that continue a word, and llama.cpp those that begin one.
    add_tokens(writer, tokenizer, lambda text: text[2:] if text[:2] == "##" else f"▁{text}")


def add_tokens(writer: gguf.GGUFWriter, tokenizer: Json, spell: Callable[[str], str]) -> None:
    vocabulary = tokenizer["model"]["vocab"]
    control = {token["content"] for token in tokenizer["added_tokens"]}
    tokens = sorted(vocabulary, key=vocabulary.get)
    writer.add_token_list([token if token in control else spell(token) for token in tokens])
    writer.add_token_types(
        [gguf.TokenType.CONTROL if token in control else gguf.TokenType.NORMAL for token in tokens]
    )


FAMILIES = {
    "llama": (gguf.MODEL_ARCH.LLAMA, describe_smollm),
    "bert": (gguf.MODEL_ARCH.BERT, describe_bert),
}


def interleave(weights: np.ndarray, heads: int) -> np.ndarray:
    """Reorder a head's rows: the checkpoint rotates its two halves, and llama.cpp neighbours."""
    halves = weights.reshape(heads, 2, -1, weights.shape[1])
    return halves.swapaxes(1, 2).reshape(weights.shape)


def quantise(stored: np.ndarray, stored_as: Kind, kind: Kind) -> np.ndarray:
    parts = np.split(stored, range(ROWS_AT_ONCE, len(stored), ROWS_AT_ONCE))
    return np.concatenate([gguf.quantize(gguf.dequantize(rows, stored_as), kind) for rows in parts])
