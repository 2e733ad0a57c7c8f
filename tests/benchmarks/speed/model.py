"""A model endpoint in a process of its own, so that its work is in nobody's figures.

What it does is in the user's message:

    standard          two parallel reads, and then 100 chunks at once
    remote            the same, with the HTTP tool, whose service this is too
    paced             the same, with the chunks 10 ms apart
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

from tests.support.scripted import chunk, ending, unstamped

HEAD = b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nTransfer-Encoding: chunked\r\n\r\n"
OPENING = chunk({"role": "assistant", "content": ""})
WORD, STAMPED = chunk({"content": "word "}), chunk({"content": "q%05d "})
READS = {"standard": "look_up", "paced": "look_up", "remote": "fetch_order"}
ORDER = b"HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n%s"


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
    question = next(one for one in reversed(messages) if one["role"] == "user")
    kind, *numbers = unstamped(question["content"]).split()
    has_results = messages[-1]["role"] == "tool"
    if kind in READS and not has_results:
        parts = calling((READS[kind], {"order_id": "A-1"}), (READS[kind], {"order_id": "A-2"}))
    elif kind == "act" and not has_results:
        parts = calling(("pay", {"reference": uuid.uuid4().hex}))
    elif kind == "stream":
        count, rate = map(int, numbers)
        for number in range(count):
            await asyncio.sleep(arrived + number / rate - time.time())
            yield STAMPED % (int(time.time() * 1000) % 100_000)
        parts = [ending("stop")]
    elif kind == "paced":
        for number in range(100):
            await asyncio.sleep(arrived + number / 100 - time.time())
            yield WORD
        parts = [ending("stop")]
    else:
        parts = [WORD] * (100 if kind in READS else 1) + [ending("stop")]
    for part in parts:
        yield part


async def serve(reader, writer):
    with suppress(asyncio.IncompleteReadError, ConnectionError):
        while True:
            head = (await reader.readuntil(b"\r\n\r\n")).lower()
            if head.startswith(b"get "):
                order_id = head.split()[1].decode().rpartition("/")[2].upper()
                order = json.dumps({"order_id": order_id, "status": "shipped"}).encode()
                writer.write(ORDER % (len(order), order))
                continue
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
