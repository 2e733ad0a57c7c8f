"""Pages filled in and submitted as a browser would, without one."""

from collections import defaultdict
from html.parser import HTMLParser

from django.test import Client
from django.utils.html import strip_tags

from tools_admin.access import roles


def signed_in(world, role=roles.ADMINISTRATORS):
    client = Client()
    client.force_login(world.add_user(role.replace(" ", "-"), role, staff=True))
    return client


def words(response):
    return " ".join(strip_tags(response.text).split())


class Page(HTMLParser):
    """Holds the values of all the page's forms together."""

    def __init__(self, client, url):
        super().__init__()
        self.client, self.url = client, url
        self.load(client.get(url))

    def load(self, response):
        self.response, self.values, self.open = response, defaultdict(list), None
        self.feed(response.text)

    def handle_starttag(self, tag, attributes):
        attributes = dict(attributes)
        name = None if "disabled" in attributes else attributes.get("name")
        is_ticked = attributes.get("type") != "checkbox" or "checked" in attributes
        if tag == "input" and name and is_ticked and attributes.get("type") != "file":
            self.values[name].append(
                attributes.get("value", "on" if "checked" in attributes else "")
            )
        elif tag in {"select", "textarea"}:
            self.open, self.tag, self.is_multiple = name, tag, "multiple" in attributes
        elif tag == "option" and self.open:
            value = attributes.get("value", "")
            if self.is_multiple:
                self.values[self.open] += [value] if "selected" in attributes else []
            elif "selected" in attributes or not self.values[self.open]:
                self.values[self.open] = [value]

    def handle_data(self, data):
        if self.open and self.tag == "textarea":
            self.values[self.open] = [data.removeprefix("\n").replace("\n", "\r\n")]

    def handle_endtag(self, tag):
        self.open = None if tag in {"select", "textarea"} else self.open

    def press(self, button="", typed=None, to=None, **more):
        """Return the words on the page that comes next. None clears a checkbox."""
        values = self.values | {"press": button} | (typed or {}) | more
        sent = {name: value for name, value in values.items() if value is not None}
        self.load(self.client.post(to or self.url, sent, follow=True))
        self.url = next(iter(self.response.redirect_chain[-1:]), [self.url])[0]
        return words(self.response)
