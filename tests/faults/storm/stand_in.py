"""What the model and the tool server share: a loopback server that can be told to misbehave."""

import threading
import traceback
from contextlib import suppress
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

# Some requests are rare. While up to so many changes are made, the wait for one is not timed.
MOST_CHANGES_MEANWHILE = 50


class Misbehaviour:
    """The faults that a server's next requests are to meet."""

    def __init__(self, record):
        self.record, self.coming = record, []

    def inflict(self, fault, requests=1):
        """Return once the fault has met real requests."""
        self.coming += [fault] * requests
        so_far = len(self.record.ledger)
        for awaited in range(so_far + 1, so_far + MOST_CHANGES_MEANWHILE):
            self.record.wait_until(partial(self.has_met_it_or, awaited), f"a request met '{fault}'")
        self.record.wait_until(lambda: not self.coming, f"a request met '{fault}'")

    def has_met_it_or(self, changes):
        return not self.coming or len(self.record.ledger) >= changes

    def take(self):
        with suppress(IndexError):
            return self.coming.pop()
        return ""


class StandIn(ThreadingHTTPServer):
    """A subclass has `answer(request, body)`."""

    request_queue_size = 128

    def __init__(self, retail, record, hang_seconds):
        super().__init__(("127.0.0.1", 0), Request)
        self.retail, self.record, self.hang_seconds = retail, record, hang_seconds
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.faults = Misbehaviour(record)

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def handle_error(self, *_):
        """Such as a token that nobody was given. The site would only see a dropped connection."""
        self.record.problems.append(f"A request made no sense: {traceback.format_exc()}")

    def hang(self):
        self.record.aborted.wait(self.hang_seconds)


class Request(BaseHTTPRequestHandler):
    """To return without a reply is to drop the connection."""

    disable_nagle_algorithm = True

    def handle(self):
        with suppress(ConnectionError):
            super().handle()

    def do_POST(self):
        length = int(self.headers.get("Content-Length", 0))
        body = self.rfile.read(length)
        # A sender that is killed leaves half a request.
        if len(body) == length and (body or self.command == "GET"):
            self.server.answer(self, body)

    do_GET = do_POST

    def reply(self, status, content, content_type="application/json"):
        self.send_response(status)
        self.send_header("Content-Type", content_type)
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_):
        """Keep the access log out of the output."""
