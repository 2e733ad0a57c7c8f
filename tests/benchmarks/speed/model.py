"""A model endpoint in a process of its own, so that its work is in nobody's figures.

What it does is in the user's message:

    standard          two parallel reads, and then 100 chunks at once
    stream N RATE     N chunks at RATE a second, each with the time in ms as five digits
    act               one irreversible call, and then one chunk
"""

import asyncio
import json
import os
import sys
import time
import uuid
from contextlib import suppress

from tests.support.scripted import chunk, ending

HEAD = b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nTransfer-Encoding: chunked\r\n\r\n"
OPENING = chunk({"role": "assistant", "content": ""})


def calling(*wanted):
    made = [
        {
            "index": n,
            "id": f"call_{uuid.uuid4().hex}",
            "type": "function",
            "function": {"name": name, "arguments": json.dumps(arguments)},
        }
        for n, (name, arguments) in enumerate(wanted)
    ]
    return [chunk({"tool_calls": [one]}) for one in made] + [ending("tool_calls")]


async def pieces(messages, arrived):
    kind, *numbers = next(one for one in reversed(messages) if one["role"] == "user")[
        "content"
    ].split()
    has_results = messages[-1]["role"] == "tool"
    if kind == "standard" and not has_results:
        parts = calling(("look_up", {"order_id": "A-1"}), ("look_up", {"order_id": "A-2"}))
    elif kind == "act" and not has_results:
        parts = calling(("pay", {"reference": uuid.uuid4().hex}))
    elif kind == "stream":
        count, rate = map(int, numbers)
        for number in range(count):
            await asyncio.sleep(arrived + number / rate - time.time())
            yield chunk({"content": f"q{int(time.time() * 1000) % 100_000:05} "})
        parts = [ending("stop")]
    else:
        parts = [chunk({"content": "word "})] * (100 if kind == "standard" else 1) + [
            ending("stop")
        ]
    for part in parts:
        yield part


async def serve(reader, writer):
    with suppress(asyncio.IncompleteReadError, ConnectionError):
        while True:
            head = (await reader.readuntil(b"\r\n\r\n")).lower()
            body = await reader.readexactly(int(head.partition(b"content-length:")[2].split()[0]))
            writer.write(HEAD + b"%x\r\n%s\r\n" % (len(OPENING), OPENING))
            async for part in pieces(json.loads(body)["messages"], time.time()):
                if not writer.is_closing():
                    writer.write(b"%x\r\n%s\r\n" % (len(part), part))
            writer.write(b"0\r\n\r\n")
    writer.close()


async def main():
    server = await asyncio.start_server(serve, "127.0.0.1", 0, backlog=1024)
    print(f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}/v1", flush=True)
    await asyncio.to_thread(sys.stdin.read)  # It ends with whoever started it.
    os._exit(0)


if __name__ == "__main__":
    asyncio.run(main())
