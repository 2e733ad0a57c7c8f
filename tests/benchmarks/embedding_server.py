"""Serve a real embedding model on loopback, and print its address.

pip install sentence-transformers    # in an environment of its own: it brings PyTorch
python tests/benchmarks/embedding_server.py
"""

import json
from functools import cache
from http.server import BaseHTTPRequestHandler, HTTPServer

from sentence_transformers import SentenceTransformer

load = cache(SentenceTransformer)


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        asked = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        vectors = load(asked["model"]).encode(asked["input"]).tolist()
        data = [{"index": index, "embedding": one} for index, one in enumerate(vectors)]
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps({"data": data}).encode())

    def log_message(self, *_):
        """Only the address is printed."""


if __name__ == "__main__":
    server = HTTPServer(("127.0.0.1", 0), Handler)
    print(f"http://127.0.0.1:{server.server_port}/v1", flush=True)
    server.serve_forever()
