"""The tools that MCP's conformance suite calls, as far as a catalog can have them."""

import time
from io import BytesIO

from PIL import Image

from agentsite.tools import File, TryAgain, tool


def picture() -> File:
    Image.new("RGB", (8, 8), "red").save(content := BytesIO(), "PNG")
    return File("red.png", content.getvalue())


@tool(effect="read")
def test_simple_text() -> str:
    """Returns text."""
    return "This is a simple text response for testing."


@tool(effect="read")
def test_image_content() -> File:
    """Returns a picture."""
    return picture()


@tool(effect="read")
def test_embedded_resource() -> File:
    """Returns a small file."""
    return File("note.txt", b"This is an embedded resource content.")


@tool(effect="read")
def test_multiple_content_types() -> list[File]:
    """Returns a picture and a small file."""
    return [picture(), File("note.txt", b"A note")]


@tool(effect="read")
def test_error_handling() -> str:
    """Fails."""
    raise TryAgain("This tool intentionally returns an error for testing")


@tool(effect="read")
def greet(name: str) -> str:
    """Greets."""
    return f"Hello, {name}!"


@tool(effect="read", timeout=120)
def slow_compute(seconds: float = 0, label: str = "") -> str:
    """Takes its time."""
    time.sleep(seconds and seconds + 1)
    return label


@tool(effect="read")
def failing_job() -> str:
    """Fails after a while."""
    time.sleep(2)
    raise TryAgain("It failed.")


@tool(effect="irreversible")
def confirm_delete(filename: str = "") -> str:
    """Waits for a person."""
    return filename
