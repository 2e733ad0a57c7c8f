#!/usr/bin/env python
import sys
from importlib.util import find_spec

if __name__ == "__main__":
    if not find_spec("django"):
        sys.exit(
            "This Python lacks Agentsite's packages: `make run` puts them in .venv/bin/python."
        )
    from agentsite.cli import main

    main()
