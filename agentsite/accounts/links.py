from django.conf import settings
from django.contrib.auth.tokens import default_token_generator
from django.urls import reverse
from django.utils.http import urlsafe_base64_encode

from tools_admin.models import User

DEFAULT_ADDRESS = "http://127.0.0.1:8000"


def remember_address(address: str) -> None:
    """Other commands print links too, and cannot otherwise know the server's port."""
    (settings.AGENTSITE_DATA_DIR / "address").write_text(address)


def site_address() -> str:
    last = settings.AGENTSITE_DATA_DIR / "address"
    return settings.AGENTSITE_URL or (last.read_text() if last.exists() else DEFAULT_ADDRESS)


def password_link(user: User) -> str:
    """Works once, for three days."""
    key = urlsafe_base64_encode(str(user.pk).encode())
    token = default_token_generator.make_token(user)
    return site_address() + reverse("set_password", args=[key, token])
