"""Keeping a page equal to what the server would render, by sending only what differs."""

from django.utils.html import format_html
from django.utils.safestring import SafeString, mark_safe

Fragments = dict[str, SafeString]


def joined(fragments: Fragments) -> SafeString:
    return mark_safe("".join(fragments.values()))


def swap(how: str, element_id: str, html: str = "") -> SafeString:
    return format_html('<div hx-swap-oob="{}:#{}">{}</div>', how, element_id, html)


class Patcher:
    """Remembers what one page has. Each fragment is one element, whose id is its key."""

    def __init__(self) -> None:
        self.sent: dict[str, int] = {}
        self.has_filled = False

    def fill(self, container: str, fragments: Fragments) -> str:
        self.sent |= {key: hash(html) for key, html in fragments.items()}
        return swap("innerHTML", container, joined(fragments))

    def update(self, fragments: Fragments, container: str = "") -> str:
        """Replace the elements that changed. With a `container`, new ones go at its end."""
        patch = []
        for key, html in fragments.items():
            if container and key not in self.sent:
                patch.append(swap("beforeend", container, html))
            elif self.sent.get(key) != hash(html):
                patch.append(html)
            self.sent[key] = hash(html)
        return "".join(patch)

    def remove_all_but(self, fragments: Fragments) -> str:
        gone = [key for key in self.sent if key not in fragments]
        for key in gone:
            del self.sent[key]
        return "".join(swap("delete", key) for key in gone)

    def follow(self, container: str, fragments: Fragments) -> str:
        """Make a container hold just these. It is filled afresh only if their order has changed."""
        staying = [key for key in self.sent if key in fragments]
        if self.has_filled and staying == list(fragments)[: len(staying)]:
            return self.remove_all_but(fragments) + self.update(fragments, container)
        self.sent, self.has_filled = {}, True
        return self.fill(container, fragments)
