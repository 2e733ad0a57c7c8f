"""Opening, listing, searching, exporting and deleting conversations, and their files."""

from functools import cache, partial

from asgiref.sync import async_to_sync
from django.core.files.uploadedfile import SimpleUploadedFile

from chat.attachments.limits import FILES_A_MESSAGE
from chat.models import Conversation, Message
from tests.benchmarks.features import talk_data
from tests.benchmarks.features.talk_ways import PAGES, WAYS, Api, check
from tests.support.scripted import say

# The unit, a small size and a usual one.
LONG, MANY = ("exchanges", 2, 100), ("conversations", 5, 200)
EXCHANGES_IN_EACH = 3


def opening(shop, way, size):
    person, [id] = shop.with_past(way, 1, size)
    return lambda: person.read(id)


def opening_long_answers(shop, way, size):
    person = way(shop)
    [id] = talk_data.conversations(person.user, 1, 20, size)
    return lambda: person.read(id)


def earlier_messages(shop, way, size):
    person, [id] = shop.with_past(way, 1, size)
    middle = Message.objects.filter(conversation=id)[size * 3 // 2]
    return lambda: check(person.client.get(f"/chat/{id}/before/{middle.pk}/"), "from-user")


def catching_up(shop, way, size):
    person, [id] = shop.with_past(way, 1, size)
    return lambda: person.follow(id)


def exporting(format, shop, way, size):
    person, [id] = shop.with_past(way, 1, size)
    return lambda: check(person.client.get(f"/chat/{id}/export.{format}"), "A-")


def deleting(shop, way, size):
    person, [id] = shop.with_past(way, 1, size)

    def delete():
        person.delete(id)
        assert Conversation.objects.filter(pk=id, is_deleted=True).update(is_deleted=False)

    return delete


def listing(shop, way, size):
    person, ids = shop.with_past(way, size, EXCHANGES_IN_EACH)
    address = "/api/conversations" if way is Api else "/"
    return lambda: check(person.client.get(address), str(ids[-1]))


def searching(query, sign, shop, way, size):
    person, _ = shop.with_past(way, size, EXCHANGES_IN_EACH)
    return lambda: check(person.client.get("/chat/list/", {"q": query}), sign)


def upload(person, text):
    file = SimpleUploadedFile("notes.txt", text)
    return check(person.client.post(person.files.format(person.id), {"file": file})).json()["id"]


def text_of(kilobytes):
    text = "\n\n".join(talk_data.prose(100) for _ in range(kilobytes * 2))
    return text.encode()[: kilobytes * 1000].decode(errors="ignore").encode()


def uploading(shop, way, size):
    person, text = with_files(shop, way, 0), text_of(size)
    upload(person, b"So that this person's reader is running.")
    return lambda: upload(person, text)


def downloading(shop, way, size):
    person, text = with_files(shop, way, 0), text_of(size)
    person.follow(person.id)
    file = upload(person, text)
    person.turn("Look", say("Seen."), attachments=[file])
    address = person.files.format(person.id).rstrip("/") + f"/{file}" + "/" * (way is not Api)
    return lambda: check(person.client.get(address), text[:9].decode(errors="ignore"))


@cache
def with_files(shop, way, size):
    person = way(shop).start()
    for left in range(size, 0, -FILES_A_MESSAGE):
        files = [upload(person, text_of(50)) for _ in range(min(left, FILES_A_MESSAGE))]
        person.turn("Look", say("Seen."), attachments=files)
    return person


async def length_of(response):
    return sum([len(piece) async for piece in response])


def exporting_files(shop, way, size):
    person = with_files(shop, way, size)

    def export():
        response = person.client.get(f"/chat/{person.id}/export.zip")
        assert async_to_sync(length_of)(response) > size * 50_000

    return export


def turn_with_files(shop, way, size):
    person = with_files(shop, way, size)
    person.follow(person.id)
    return lambda: person.turn("What do they say?", say("Little."))


def measure_all(shop):
    shop.rows("Open a conversation", WAYS, *LONG, opening)
    shop.rows(
        "Open 20 long answers", WAYS, "characters each", 200, 5000, opening_long_answers, runs=1
    )
    shop.rows("Load earlier messages", PAGES, *LONG, earlier_messages)
    shop.rows("Catch up on the event stream", [Api], *LONG, catching_up)
    shop.rows("Export as Markdown", PAGES, *LONG, partial(exporting, "md"), runs=1)
    shop.rows("Export as JSON", PAGES, *LONG, partial(exporting, "json"))
    shop.rows("Delete a conversation", WAYS, *LONG, deleting)
    shop.rows("List conversations", WAYS, *MANY, listing)
    for what, query, sign in [
        ("a common word", "заказ", "<mark>"),
        ("words that only cards have", "is closed", "<mark>"),
        ("a word that is nowhere", "гарантия", "Nothing was found"),
    ]:
        shop.rows(f"Search for {what}", PAGES, *MANY, partial(searching, query, sign))
    shop.rows("Upload a text", WAYS, "kB", 1, 200, uploading)
    shop.rows("Download a file", WAYS, "kB", 1, 200, downloading)
    shop.rows("A turn after many files", WAYS, "files", 1, 10, turn_with_files)
    shop.rows("Export with files", PAGES, "files", 1, 10, exporting_files)
