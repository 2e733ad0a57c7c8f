"""Serving an ASGI application on loopback, from a thread."""

import socket
import threading

import uvicorn


class AsgiServer:
    """Its `origin` is known before it starts, since an application may need its own address."""

    def __init__(self):
        self._listener = socket.create_server(("127.0.0.1", 0))
        self._listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.origin = f"http://127.0.0.1:{self._listener.getsockname()[1]}"

    def start(self, app):
        config = uvicorn.Config(
            app, interface="asgi3", ws="none", log_config=None, timeout_graceful_shutdown=1
        )
        self._server = uvicorn.Server(config)
        self._thread = threading.Thread(
            target=self._server.run, args=([self._listener],), daemon=True
        )
        self._thread.start()

    def stop(self):
        self._server.should_exit = True
        self._thread.join()
