"""llama.cpp's process: reads its options on stdin, prints its address, and serves.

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
    # Mapped, the weights would be in memory twice: llama.cpp rearranges them for the processor.
    params.load_mode = xllamacpp.llama_load_mode.LLAMA_LOAD_MODE_NONE
    params.hostnames, params.port = ["127.0.0.1"], options["port"]
    params.api_keys = [options["key"]]
    params.use_jinja, params.chat_template = True, options["template"]
    params.slot_save_path = options["prompts"] + os.sep
    params.n_parallel, params.n_ctx = 1, options["window"]
    params.n_batch = params.n_ubatch = 64  # Progress is told, and Stop heard, between batches.
    params.sampling.temp = 0
    params.ui = params.endpoint_slots = False
    params.verbosity = 1  # Errors only.
    params.cache_ram_mib = 0
    params.cache_idle_slots = params.fit_params = params.warmup = False
    params.cpuparams.n_threads = params.cpuparams_batch.n_threads = options["threads"]
    server = xllamacpp.Server(params)
    print(server.listening_address, flush=True)
    sys.stdin.read()
    os._exit(0)


if __name__ == "__main__":
    main()
