"""Files in the `world`'s conversation, and tools that take and return them."""

import io

import PIL.Image

from chat.actions import attachments, messaging
from tests.support import catalogs
from tests.support.scripted import calls, say
from tests.support.service import Answer

ALLOWED = {"attachments": True}
WITH_A_PHOTO = {
    "request": {"method": "POST", "path": "/refunds", "content_type": "multipart/form-data"},
    "parameters": {
        "type": "object",
        "properties": {
            "order_id": catalogs.ORDER_ID,
            "photo": {"type": "string", "format": "file"},
        },
    },
}
REFUND = calls(("refund", {"order_id": "A-1", "photo": "file_1"}))
RECEIPT = calls(("get_order", {"order_id": "A-1"}))
NOT_TEXT = bytes(range(32)) * 4
RECEIPT_ANSWER = Answer(
    NOT_TEXT + b"<html><b>A receipt</b></html>",
    headers={
        "Content-Type": "application/octet-stream",
        "Content-Disposition": 'attachment; filename="receipt.bin"',
    },
)


def picture(format="JPEG"):
    written = io.BytesIO()
    PIL.Image.new("RGB", (60, 40), "teal").save(written, format)
    return written.getvalue()


def add(world, name, content):
    return attachments.add(world.conversation.user, world.conversation.pk, name, content)


def photo(world):
    return add(world, "damage.jpg", picture())


def send(world, *files, text="Look", steps=None):
    world.model.script(*(steps or [say("Seen")]))
    ids = [one.pk for one in files]
    messaging.send_message(world.conversation.user, world.conversation.pk, text, attachments=ids)
    world.work()


def allow_receipts(world, **agent):
    world.set_catalog(support=ALLOWED | agent)
    world.service.answer = lambda request: RECEIPT_ANSWER
