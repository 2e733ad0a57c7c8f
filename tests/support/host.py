"""A company's website, on another host than the site's, which shows the widget."""

import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

import jwt

SECRET = "a secret that is longer than thirty-two bytes"
# Its styles would wreck whatever they reached.
PAGE = """<!doctype html><html lang="{lang}"><meta charset="utf-8"><title>Shop</title>
<meta name="viewport" content="width=device-width, initial-scale=1">
<link rel="icon" href="data:,"><link rel="stylesheet" href="/site.css">
<main><h1>Shop</h1><a href="/other">Other</a><div id="help"></div></main>
<script src="/site.js"></script>
<script src="{site}/embed.js" data-website="shop" data-agent="support" {attributes}
async></script>"""
STYLES = "button, iframe, svg, p { display: none } #help { height: 500px } * { color: darkred }"
SCRIPT = """window.heard = [];
window.tokenOf = async (sub) => (await fetch(`/token?sub=${sub}`)).text();
addEventListener("agentsite:ready", () => {
  for (const name of ["open", "close", "unread", "error"])
    Agentsite.on(name, (detail) => heard.push([name, detail]));
  if (localStorage.who) Agentsite.identify(() => tokenOf(localStorage.who));
});"""


def token_for(subject, seconds=600, **claims):
    claims = {"sub": subject, "aud": "shop", "exp": int(time.time() + seconds)} | claims
    return jwt.encode({"customer_id": f"C-{subject}"} | claims, SECRET, "HS256")


class Host(ThreadingHTTPServer):
    def __init__(self, site_url):
        super().__init__(("127.0.0.1", 0), Handler)
        self.site_url, self.url = site_url, f"http://localhost:{self.server_port}"
        self.reset()
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def reset(self):
        self.attributes, self.language, self.token_seconds, self.tokens_given = "", "en", 600, 0

    def __exit__(self, *error):
        self.shutdown()
        super().__exit__(*error)


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        host, url = self.server, urlsplit(self.path)
        kind = "text/html"
        body = PAGE.format(site=host.site_url, attributes=host.attributes, lang=host.language)
        if url.path == "/token":
            host.tokens_given += 1
            body = token_for(dict(parse_qsl(url.query))["sub"], host.token_seconds)
        elif url.path == "/site.css":
            kind, body = "text/css", STYLES
        elif url.path == "/site.js":
            kind, body = "text/javascript", SCRIPT
        self.send_response(200)
        self.send_header("Content-Type", kind)
        self.send_header(
            "Content-Security-Policy", f"default-src 'self' {host.site_url}; img-src data:"
        )
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *_):
        pass
