"""Which proxy the environment names for a model's address. Nothing is sent."""

import httpx2
import pytest

from chat.llm.proxies import proxy_for


@pytest.mark.parametrize(
    ("no_proxy", "exempt", "proxied"),
    [
        ("10.0.0.0/8", "http://10.1.2.3:11434", "http://11.1.2.3"),
        ("10.1.2.3/8", "http://10.9.9.9", "http://example.com"),
        ("10.1.2.4", "http://10.1.2.4", "http://10.1.2.40"),
        ("10.1.2.3:81", "http://10.1.2.3:81", "http://10.1.2.3:82"),
        ("fd00::/8", "http://[fd00::5]:81", "http://[fe00::5]"),
        ("::1", "http://[::1]:81", "http://[::2]"),
        ("[::1]", "http://[::1]:81", "http://[::2]"),
        ("[::1]:81", "http://[::1]:81", "http://[::1]:82"),
        ("Example.com", "http://example.com", "http://myexample.com"),
        ("example.com", "http://a.example.com", "http://example.com.test"),
        (".example.com", "http://a.example.com", "http://example.com"),
        ("*.example.com", "http://a.example.com", "http://example.com"),
        ("example.com:81", "http://a.example.com:81", "http://a.example.com"),
        ("http://example.com", "http://example.com", "https://example.com"),
        ("http://example.com", "http://example.com:81", "http://a.example.com"),
        ("all://example.com", "https://example.com", "https://a.example.com"),
        ("., a:b, 1.2.3.4/99,, localhost", "http://localhost", "http://example.com"),
    ],
)
def test_no_proxy_exempts_what_it_names_and_nothing_else(monkeypatch, no_proxy, exempt, proxied):
    monkeypatch.setenv("all_proxy", "proxy.test:3128")
    monkeypatch.setenv("no_proxy", no_proxy)
    assert proxy_for(httpx2.URL(exempt)) is None
    assert proxy_for(httpx2.URL(proxied)) is not None
