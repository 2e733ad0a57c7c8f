"""Read a safetensors file without loading it. The usual library needs torch for bfloat16."""

import json
from pathlib import Path

import numpy as np

STORED_AS = {"BF16": "<u2", "F16": "<f2", "F32": "<f4", "I64": "<i8"}


def map_tensors(path: Path) -> dict[str, np.ndarray]:
    """Map each tensor into memory by name. A bfloat16 one comes as raw bits, for `to_float`."""
    data = np.memmap(path, mode="r")
    header_end = 8 + int.from_bytes(data[:8].tobytes(), "little")
    header = json.loads(data[8:header_end].tobytes())
    header.pop("__metadata__", None)
    tensors = {}
    for name, entry in header.items():
        start, end = (header_end + offset for offset in entry["data_offsets"])
        stored = np.asarray(data[start:end]).view(STORED_AS[entry["dtype"]])
        tensors[name] = stored.reshape(entry["shape"])
    return tensors


def to_float(stored: np.ndarray) -> np.ndarray:
    if stored.dtype == np.uint16:
        return (stored.astype(np.uint32) << 16).view(np.float32)
    return stored.astype(np.float32)
