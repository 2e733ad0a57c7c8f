"""The engine's process: reads its options on stdin, prints its two addresses, and serves.

It is a process apart because loading holds the GIL for seconds, and a native crash must not take
the site down. It ends when stdin closes, which happens however its parent ends.
"""

import json
import os
import signal
import sys
from typing import Any


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    options = json.loads(sys.stdin.readline())
    # Threads that spin while they wait starve the site on a small machine.
    os.environ.setdefault("OMP_WAIT_POLICY", "passive")
    import xllamacpp

    writer = settings(xllamacpp.CommonParams(), options["writer"], options["key"])
    writer.n_parallel = options["slots"]
    writer.n_ctx = options["slots"] * options["context"]
    writer.n_batch = writer.n_ubatch = 64  # A request can be dropped only between batches.
    embedder = settings(xllamacpp.CommonParams(), options["embedder"], options["key"])
    embedder.embedding = True
    embedder.n_parallel = 1
    embedder.n_ctx = embedder.n_batch = embedder.n_ubatch = 512
    servers = [xllamacpp.Server(writer), xllamacpp.Server(embedder)]
    print(*(server.listening_address for server in servers), flush=True)
    sys.stdin.read()
    os._exit(0)


def settings(params: Any, weights: str, key: str) -> Any:
    params.model.path = weights
    params.hostnames = ["127.0.0.1"]
    params.api_keys = [key]
    params.ui = params.endpoint_slots = False
    params.verbosity = 1  # Errors only.
    params.cache_ram_mib = 0
    params.cache_idle_slots = params.fit_params = params.warmup = False
    params.cpuparams.n_threads = params.cpuparams_batch.n_threads = threads()
    return params


def threads() -> int:
    """How many threads to use: both cores of a small machine, half those of a larger one."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(cores or 1, max(2, (cores or 1) // 2), 8)


if __name__ == "__main__":
    main()
