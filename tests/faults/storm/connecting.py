"""A website's person who presses Connect, and signs in at the club."""

from urllib.parse import urlsplit

from lxml import html

from tests.faults.storm.website import ORIGIN


def connect(client, club, person, url):
    """A fault can spoil the attempt. The card then stays, and is pressed again."""
    form, origin = {"session": client.token_of(person)}, {"Origin": ORIGIN}
    leaving, _ = client.send("POST", urlsplit(url).path, {200}, data=form, headers=origin)
    (address,) = html.fromstring(leaving.text).xpath("//a[@class='btn primary']/@href")
    back = urlsplit(club.authorize(person, address))
    cookie = {"Cookie": leaving.headers["Set-Cookie"].partition(";")[0]}
    client.send("GET", f"{back.path}?{back.query}", {302, 400, 422}, headers=cookie)
