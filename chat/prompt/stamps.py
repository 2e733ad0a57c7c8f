"""When a user's message was sent, by their own clock, and in which language they use the site.

Each message carries its own, from rows that never change. In the instructions, the time would
spoil a provider's cache every minute, and the language or the zone would split it among users.
"""

from datetime import UTC, datetime
from functools import lru_cache
from zoneinfo import ZoneInfo

from django.utils.translation import get_language_info

from chat.llm.protocol import Stamp


@lru_cache(maxsize=8192)
def of(sent_at: datetime | str, time_zone: str, language: str) -> Stamp:
    """SQLite gives the time as text, and in UTC."""
    at = datetime.fromisoformat(sent_at) if isinstance(sent_at, str) else sent_at
    local = at.replace(tzinfo=at.tzinfo or UTC).astimezone(ZoneInfo(time_zone))
    return Stamp(f"{local:%A %Y-%m-%d %H:%M}", time_zone, name_of(language))


def name_of(language: str) -> str:
    try:
        return get_language_info(language)["name"]
    except KeyError:
        return language
