"""Where the site is, for links that are printed or sent."""

from django.conf import settings

DEFAULT = "http://127.0.0.1:8000"


def remember(address: str) -> None:
    """Workers and other commands cannot otherwise know the server's port."""
    (settings.AGENTSITE_DATA_DIR / "address").write_text(address)


def of_site() -> str:
    last = settings.AGENTSITE_DATA_DIR / "address"
    return settings.AGENTSITE_URL or (last.read_text() if last.exists() else DEFAULT)
