"""llama.cpp's own server on loopback: an OpenAI-compatible endpoint that was not written here.

It runs in a process apart, which ends when its stdin closes.
"""

import os
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import httpx2
import platformdirs

from chat.llm.builtin.runtime.weights import ensure_weights
from tests.support.needs import missing

SMALLEST = "HuggingFaceTB/SmolLM2-135M-Instruct"
KEY = "llamacpp-test-key"
WINDOW = 2048
# The converted weights carry no template. llama.cpp works out from this one how calls are written.
# The smallest model imitates what it sees, so it sees calls only until a result has come.
TEMPLATE = r"""
{%- set is_calling = tools and messages[-1].role != 'tool' %}
{{- '<|im_start|>system\n' }}
{%- for message in messages if message.role == 'system' %}{{ message.content }}{% endfor %}
{%- if is_calling %}
    {{- '\n\nYou can call these tools:\n' }}
    {%- for tool in tools %}{{ tool.function | tojson }}{{ '\n' }}{% endfor %}
    {{- 'To call one, write only this:\n' }}
    {{- '<tool_call>\n{"name": "its name", "arguments": {"parameter": "value"}}\n</tool_call>' }}
{%- endif %}
{{- '<|im_end|>\n' }}
{%- if is_calling %}
    {%- for thing in ['the weather', 'my train'] %}
        {{- '<|im_start|>user\nWhat about ' + thing + '?<|im_end|>\n<|im_start|>assistant\n' }}
        {{- '<tool_call>\n{"name": "look_up", "arguments": {"what": "' + thing + '"}}\n' }}
        {{- '</tool_call><|im_end|>\n' }}
    {%- endfor %}
{%- endif %}
{%- for message in messages if message.role != 'system' %}
    {%- if message.role == 'tool' %}
        {{- '<|im_start|>user\nThe records say: ' + message.content }}
        {{- '\nRepeat what the records say.' }}
    {%- elif message.tool_calls and not is_calling %}
        {{- '<|im_start|>assistant\nWhat do the records say?' }}
    {%- else %}
        {{- '<|im_start|>' + message.role + '\n' + (message.content or '') }}
        {%- for call in message.tool_calls or [] %}
            {{- '<tool_call>\n{"name": "' + call.function.name + '", "arguments": ' }}
            {{- call.function.arguments | tojson }}
            {{- '}\n</tool_call>' }}
        {%- endfor %}
    {%- endif %}
    {{- '<|im_end|>\n' }}
{%- endfor %}
{%- if add_generation_prompt %}{{ '<|im_start|>assistant\n' }}{% endif %}
"""


def weights_of(repo):
    cache = Path(platformdirs.user_cache_dir("agentsite"))
    try:
        return ensure_weights(repo, cache, lambda note: None)
    except (OSError, httpx2.HTTPError) as error:
        missing(f"needs {repo} from huggingface.co: {error}")


@contextmanager
def serving(weights):
    """Yields the API's address."""
    command, root = [sys.executable, "-m", __name__, str(weights)], Path(__file__).parents[2]
    pipe = subprocess.PIPE
    with subprocess.Popen(command, cwd=root, stdin=pipe, stdout=pipe) as process:
        address = process.stdout.readline().decode().strip()
        assert address, "llama.cpp did not start"
        yield f"{address}/v1"


def _serve(weights):
    os.environ.setdefault("OMP_WAIT_POLICY", "passive")
    import xllamacpp

    params = xllamacpp.CommonParams()
    params.model.path = weights
    params.hostnames, params.api_keys = ["127.0.0.1"], [KEY]
    params.use_jinja, params.chat_template = True, TEMPLATE
    params.n_parallel, params.n_ctx = 1, WINDOW
    params.sampling.temp = 0
    # Having named the city of the tests' order, the smallest model may name it without end.
    params.antiprompt = [", Leeds"]
    params.ui = params.fit_params = params.warmup = False
    params.verbosity = 1
    params.cpuparams.n_threads = params.cpuparams_batch.n_threads = 2
    server = xllamacpp.Server(params)
    print(server.listening_address, flush=True)
    sys.stdin.read()
    os._exit(0)


if __name__ == "__main__":
    _serve(sys.argv[1])
