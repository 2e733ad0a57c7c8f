"""A server on loopback that never finishes what it is saying, and is never silent either."""

import socketserver
import threading
import time
from contextlib import contextmanager, suppress

HEADERS = b"HTTP/1.1 200 OK\r\nX-Padding: "
BODY = b"HTTP/1.1 200 OK\r\nConnection: close\r\n\r\n"
CHUNK_HEADER = b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n1;padding="
NOT_FOUND = b"HTTP/1.1 404 Not Found\r\nContent-Length: 0\r\n\r\n"
LONGEST_SECONDS = 20


@contextmanager
def dripping(opening, *, greets=False):
    """Yields the server: `port`, `url`, and the events `asked` and `hung_up`."""

    class Handler(socketserver.BaseRequestHandler):
        def handle(self):
            # A GET of the root is answered, so that what follows comes on a reused connection.
            while not greets and self.request.recv(65536).startswith(b"GET / "):
                self.request.sendall(NOT_FOUND)
            server.asked.set()
            end = time.monotonic() + LONGEST_SECONDS
            with suppress(ConnectionError):
                self.request.sendall(opening)
                while time.monotonic() < end:
                    self.request.sendall(b"a")
                    time.sleep(0.02)
                return
            server.hung_up.set()

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler) as server:
        server.daemon_threads = True
        server.asked, server.hung_up = threading.Event(), threading.Event()
        server.port = server.server_address[1]
        server.url = f"http://127.0.0.1:{server.port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
