"""Time the reading of API documents, and list the operations that cannot be imported.

python -m tests.benchmarks.openapi_import DOCUMENT...
"""

import sys
import time
from pathlib import Path

from django.conf import settings

from audit.lib.text import to_json
from tools_admin.sources import openapi


def report(path):
    started = time.perf_counter()
    proposals = openapi.read(path.read_bytes()).proposals
    seconds = time.perf_counter() - started
    sizes = [len(to_json(one.definition.parameters)) for one in proposals if one.definition]
    print(
        f"{path}: {path.stat().st_size:,} bytes, {len(sizes)} of {len(proposals)} operations "
        f"in {seconds:.2f} s, largest schema {max(sizes, default=0):,} characters"
    )
    for one in proposals:
        if one.problem:
            print(f"  {one.key}: {one.problem}")


if __name__ == "__main__":
    settings.configure(USE_I18N=False)
    for name in sys.argv[1:]:
        report(Path(name))
