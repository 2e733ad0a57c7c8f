"""A missing service or file skips a test on a developer's machine and fails it in CI."""

import os
from pathlib import Path

import pytest


def missing(reason):
    if os.environ.get("CI"):
        pytest.fail(reason)
    pytest.skip(reason)


def variable(name, what):
    return os.environ.get(name) or missing(f"needs {what}: set {name}")


def public_data(folder):
    return Path(variable("AGENTSITE_TEST_DATA", "the public test data")) / folder
