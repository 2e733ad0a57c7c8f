"""The engine's process: reads {"weights", "key", ...} on stdin, prints its address, and serves.

It is a process apart because loading holds the GIL for seconds, and a native crash must not take
the site down. It ends when stdin closes, which happens however its parent ends.
"""

import json
import os
import signal
import sys


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    options = json.loads(sys.stdin.readline())
    # Threads that spin while they wait starve the site on a small machine.
    os.environ.setdefault("OMP_WAIT_POLICY", "passive")
    import xllamacpp

    params = xllamacpp.CommonParams()
    params.model.path = options["weights"]
    params.hostnames = ["127.0.0.1"]
    params.api_keys = [options["key"]]
    params.ui = params.endpoint_slots = False
    params.verbosity = 1  # Errors only.
    params.n_parallel = options["slots"]
    params.n_ctx = options["slots"] * options["context"]
    params.n_batch = params.n_ubatch = 64  # A request can be dropped only between batches.
    params.cache_ram_mib = 0
    params.cache_idle_slots = params.fit_params = params.warmup = False
    params.cpuparams.n_threads = params.cpuparams_batch.n_threads = _threads()
    server = xllamacpp.Server(params)
    print(server.listening_address, flush=True)
    sys.stdin.read()
    os._exit(0)


def _threads() -> int:
    """Both cores of a small machine, and about the physical cores of a larger one."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(cores or 1, max(2, (cores or 1) // 2), 8)


if __name__ == "__main__":
    main()
