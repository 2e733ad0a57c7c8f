import os
import struct
import zlib
from io import BytesIO

import pytest
from PIL import ExifTags, Image, ImageCms, PngImagePlugin

from tests.support.sample_files import halves, heic, picture
from tools_admin.readers import IMAGES, Unreadable, limits, read
from tools_admin.readers.parsers import pictures

RED, BLUE = (255, 0, 0), (0, 0, 255)


def colour(content, *point):
    return pytest.approx(Image.open(BytesIO(content)).convert("RGB").getpixel(point), abs=8)


def exif(orientation):
    data = Image.Exif()
    data[ExifTags.Base.Orientation] = orientation
    data.get_ifd(ExifTags.IFD.GPSInfo)[ExifTags.GPS.GPSMapDatum] = "SECRET place"
    return data.tobytes()


@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP", "MPO"])
def test_a_photo_is_upright_and_has_only_its_pixels(format):
    notes = PngImagePlugin.PngInfo()
    notes.add_text("Location", "SECRET")
    more = {"save_all": True, "append_images": [halves()]} if format == "MPO" else {}
    metadata = {"exif": exif(6), "xmp": b"<x>SECRET</x>", "comment": "SECRET", "pnginfo": notes}

    found = read(picture(halves(), format, **metadata, **more) + b"SECRET", "a", IMAGES)

    assert (found.width, found.height) == (64, 128)
    for content in found.content, found.preview:
        assert (colour(content, 32, 10), colour(content, 32, 118)) == (RED, BLUE)
        assert b"SECRET" not in content
        assert not Image.open(BytesIO(content)).getexif()


def test_heic_becomes_a_jpeg_that_is_turned_once():
    found = read(heic(exif=exif(6)), "IMG_1.HEIC", IMAGES)

    assert (found.media_type, found.name, found.height) == ("image/jpeg", "IMG_1.jpg", 128)
    assert colour(found.content, 32, 10) == RED
    assert b"SECRET" not in found.content


def test_damaged_metadata_does_not_cost_the_picture():
    content = picture(halves(), "JPEG", exif=b"Exif\0\0nonsense", icc_profile=b"nonsense")

    assert colour(read(content, "a.jpg", IMAGES).content, 5, 5) == RED


@pytest.mark.parametrize("mode", ["RGB", "RGBA", "P"])
def test_a_colour_profile_is_applied(mode):
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    swapped = srgb.replace(b"rXYZ", b"____").replace(b"bXYZ", b"rXYZ").replace(b"____", b"bXYZ")
    image = halves().convert(mode)
    if mode == "RGBA":
        image.putpixel((100, 5), (0, 0, 0, 0))

    found = read(picture(image, "PNG", icc_profile=swapped), "a.png", IMAGES)

    assert (colour(found.content, 5, 5), colour(found.preview, 5, 5)) == (BLUE, BLUE)
    kept = Image.open(BytesIO(found.content))
    assert "icc_profile" not in kept.info
    assert kept.convert("RGBA").getpixel((100, 5))[3] == (0 if mode == "RGBA" else 255)


@pytest.mark.parametrize(
    ("image", "format", "options", "expected"),
    [
        (halves().convert("CMYK"), "JPEG", {}, RED),
        (Image.new("I;16", (16, 16), 0x8080), "PNG", {}, (128, 128, 128)),
        (Image.new("1", (16, 16), 1), "PNG", {}, (255, 255, 255)),
        (halves(), "WEBP", {"save_all": True, "append_images": [halves().rotate(180)]}, RED),
        (halves(), "PNG", {"save_all": True, "append_images": [halves().rotate(180)]}, RED),
    ],
    ids=["CMYK", "16 bits", "1 bit", "animated WebP", "animated PNG"],
)
def test_unusual_pixels_keep_their_colour(image, format, options, expected):
    found = read(picture(image, format, **options), "a", IMAGES)

    assert colour(found.content, 5, 5) == expected
    assert colour(found.preview, 5, 5) == expected
    assert not getattr(Image.open(BytesIO(found.content)), "is_animated", False)


@pytest.mark.parametrize(("ink", "background"), [("black", 255), ("white", 105)])
def test_what_is_drawn_on_transparency_can_be_seen_in_the_preview(ink, background):
    image = Image.new("RGBA", (64, 64))
    image.paste(ink, (0, 0, 16, 16))

    found = read(picture(image, "PNG"), "a.png", IMAGES)

    assert Image.open(BytesIO(found.content)).tobytes() == image.tobytes()
    assert colour(found.preview, 50, 50) == (background,) * 3


def test_only_the_preview_of_an_ordinary_photo_is_scaled():
    found = read(picture(Image.new("RGB", (4032, 504)), "JPEG"), "a.jpg", IMAGES)

    assert Image.open(BytesIO(found.content)).size == (4032, 504)
    assert Image.open(BytesIO(found.preview)).size == (1568, 196)


def test_what_is_kept_is_within_the_limits(monkeypatch):
    noise = picture(Image.frombytes("RGB", (200, 200), os.urandom(120_000)), "PNG")
    monkeypatch.setattr(limits, "KEPT_PIXELS", 100 * 100)
    assert pictures.parse(noise).width == 100

    monkeypatch.setattr(limits, "MAX_BYTES", 10_000)
    assert 5_000 < len(pictures.parse(noise).content) <= 10_000


def test_a_huge_declared_size_is_refused():
    content = bytearray(picture(halves(), "PNG"))
    content[16:24] = struct.pack(">II", 100_000, 100_000)
    content[29:33] = struct.pack(">I", zlib.crc32(content[12:29]))

    with pytest.raises(Unreadable, match="more than 65 megapixels") as refusal:
        read(bytes(content), "a.png", IMAGES)
    assert refusal.value.is_too_big
