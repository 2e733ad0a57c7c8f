"""Files put straight into a conversation, with no reader, and a catalog whose tools take them."""

import email
import email.policy
import io

import PIL.Image

from chat.actions import messaging
from chat.attachments import store
from tools_admin.readers import Read, Section

FILE = {"type": "string", "format": "file"}
FILES = {"type": "array", "items": FILE}
MULTIPART = {"method": "POST", "path": "/notes", "content_type": "multipart/form-data"}


def png(size=(8, 8)):
    PIL.Image.new("RGB", size, "red").save(written := io.BytesIO(), "PNG")
    return written.getvalue()


def photo(name="dent.jpg", content=b"\xff\xd8 whole", side=1000):
    preview = b"small " + content
    sizes = {"width": side, "height": side}
    return Read("image/jpeg", name, content, preview=preview, preview_type="image/jpeg", **sizes)


def document(text="Total: 49.00", name="invoice.pdf"):
    return Read("application/pdf", name, b"%PDF" + text.encode(), (Section(text),))


def attach(world, *files):
    """Return their rows, which are not yet sent."""
    rows = list(map(store.prepare, files))
    for row in rows:
        store.save(world.conversation, row)
    return rows


def turn_with(world, files, *steps, text="See this"):
    rows = attach(world, *files)
    world.model.script(*steps)
    user, ids = world.conversation.user, [row.pk for row in rows]
    messaging.send_message(user, world.conversation.pk, text, attachments=ids)
    world.work()
    world.conversation.refresh_from_db()
    return rows


def take_files(world, request=MULTIPART, schema=FILE, **entry):
    """`add_note` takes a `file` beside its text."""
    properties = {"text": {"type": "string"}, "file": schema}
    note = {"request": request, "parameters": {"properties": properties, "required": ["file"]}}
    world.set_catalog(add_note=note | entry, support={"attachments": True})


def parts_of(request):
    """A multipart body as (field, file's name, type, bytes)."""
    head = f"Content-Type: {request.headers['Content-Type']}\r\n\r\n".encode()
    message = email.message_from_bytes(head + request.raw_body, policy=email.policy.HTTP)
    return [
        (
            part.get_param("name", header="content-disposition"),
            part.get_filename(),
            part["Content-Type"],
            part.get_payload(decode=True),
        )
        for part in message.iter_parts()
    ]
