"""Pictures: upright, in sRGB, and written afresh from their pixels, so that nothing else stays."""

import math
from contextlib import suppress
from io import BytesIO
from typing import Any

import pillow_heif
from PIL import ExifTags, Image, ImageCms, ImageOps, ImageStat

from tools_admin.readers import formats, limits
from tools_admin.readers.refusals import Unreadable
from tools_admin.readers.results import Read

pillow_heif.register_heif_opener(thumbnails=False, depth_images=False, aux_images=False)
Image.MAX_IMAGE_PIXELS = None  # `opened` has a lower limit.

# An MPO is a JPEG with more pictures after it, as many cameras write.
KINDS = {
    "JPEG": formats.JPEG,
    "MPO": formats.JPEG,
    "PNG": formats.PNG,
    "WEBP": formats.WEBP,
    "HEIF": formats.HEIC,
}
OPTIONS: dict[str, dict[str, Any]] = {
    formats.JPEG: {"format": "JPEG", "quality": 90, "subsampling": "4:4:4"},
    formats.PNG: {"format": "PNG", "compress_level": 3},
    formats.WEBP: {"format": "WEBP", "quality": 90, "method": 2},
}
SRGB = ImageCms.createProfile("sRGB")
LONGEST_SIDE = 16_383  # The most that a WebP can have.


def parse(content: bytes) -> Read:
    image = opened(content)
    kind, profile = KINDS[image.format or ""], image.info.get("icc_profile")
    orientation = orientation_of(image)
    image = with_plain_pixels(image)
    pixels = image.width * image.height
    image = scaled(
        image, min(math.sqrt(limits.KEPT_PIXELS / pixels), LONGEST_SIDE / max(image.size))
    )
    image = upright(in_srgb(image, profile), orientation)
    if kind == formats.HEIC:
        kind = formats.PNG if image.mode == "RGBA" else formats.JPEG
    while len(kept := written(image, **OPTIONS[kind])) > limits.MAX_BYTES:
        image = scaled(image, 0.95 * math.sqrt(limits.MAX_BYTES / len(kept)))
    small = opaque(scaled(image, limits.PREVIEW_SIDE / max(image.size)))
    return Read(
        kind,
        "",
        kept,
        width=image.width,
        height=image.height,
        preview=written(small, format="JPEG", quality=85),
        preview_type=formats.JPEG,
    )


def opened(content: bytes) -> Image.Image:
    """The main picture or the first frame, decoded only once its size is known to be allowed."""
    try:
        image = Image.open(BytesIO(content), formats=["JPEG", "PNG", "WEBP", "HEIF"])
        if image.width * image.height > limits.MAX_PIXELS:
            raise Unreadable("pixels", limit=limits.MAX_PIXELS // 1_000_000)
        image.load()
    except (OSError, EOFError, ValueError):
        if title := cut_format(content):
            raise Unreadable("cut", format=title) from None
        raise
    return image


def cut_format(content: bytes) -> str | None:
    """The format's name, if the file ends too soon."""
    if content.startswith(b"RIFF"):
        return "WebP" if len(content) < 8 + int.from_bytes(content[4:8], "little") else None
    if content.startswith(b"\x89PNG"):
        return "PNG" if b"IEND" not in content else None
    if content.startswith(b"\xff\xd8"):
        return "JPEG" if content.rfind(b"\xff\xd9") <= content.rfind(b"\xff\xda") else None
    end = 0  # A HEIC is a row of boxes. Each starts with its size, or with 1 if that comes later.
    while size := int.from_bytes(content[end : end + 4]):
        end += max(8, int.from_bytes(content[end + 8 : end + 16]) if size == 1 else size)
    return "HEIC" if end > len(content) else None


def orientation_of(image: Image.Image) -> object:
    with suppress(Exception):  # Damaged metadata is no reason to refuse the picture.
        return image.getexif().get(ExifTags.Base.Orientation)
    return None


def with_plain_pixels(image: Image.Image) -> Image.Image:
    """In L, RGB or CMYK, or in RGBA if some of it is transparent."""
    if image.mode.startswith("I"):  # `convert` would turn all but the darkest greys white.
        image = image.point(lambda value: value / 257).convert("L")
        image.info = {}
    if image.has_transparency_data:
        image = image if image.mode == "RGBA" else image.convert("RGBA")
        return image.convert("RGB") if image.getchannel("A").getextrema() == (255, 255) else image
    return image if image.mode in ("L", "RGB", "CMYK") else image.convert("RGB")


def scaled(image: Image.Image, factor: float) -> Image.Image:
    """Never up."""
    if factor >= 1:
        return image
    width, height = (max(1, round(side * factor)) for side in image.size)
    return image.resize((width, height), Image.Resampling.LANCZOS, reducing_gap=2)


def in_srgb(image: Image.Image, profile: bytes | None) -> Image.Image:
    """Models ignore a colour profile, and it can name the device, so it is applied and dropped."""
    mode = "RGBA" if image.mode == "RGBA" else "RGB"
    if profile:
        with suppress(ImageCms.PyCMSError):  # As a browser ignores one that is damaged.
            return (
                ImageCms.profileToProfile(image, BytesIO(profile), SRGB, outputMode=mode) or image
            )
    return image.convert(mode) if image.mode == "CMYK" else image


def upright(image: Image.Image, orientation: object) -> Image.Image:
    """A copy that has only the pixels, the right way up."""
    bare = Image.new(image.mode, image.size)
    bare.paste(image)
    if isinstance(orientation, int):
        bare.getexif()[ExifTags.Base.Orientation] = orientation
        ImageOps.exif_transpose(bare, in_place=True)
    return bare


def opaque(image: Image.Image) -> Image.Image:
    """On white, unless what is drawn is itself nearly white."""
    if image.mode != "RGBA":
        return image
    alpha = image.getchannel("A")
    drawn = ImageStat.Stat(image.convert("L"), alpha)
    is_light = drawn.sum[0] > 240 * drawn.count[0]
    background = Image.new("RGB", image.size, "dimgray" if is_light else "white")
    background.paste(image, mask=alpha)
    return background


def written(image: Image.Image, **options: Any) -> bytes:
    image.save(output := BytesIO(), **options)
    return output.getvalue()
