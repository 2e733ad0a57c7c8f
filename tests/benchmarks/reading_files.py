"""How long each format takes to read: `python -m tests.benchmarks.reading_files`."""

import datetime
import random
import statistics
import time

import pillow_heif
from PIL import Image

from tests.support import sample_files as files
from tools_admin.readers import DOCUMENTS, IMAGES, formats, read

SENTENCE = "You can return an item within fourteen days if it is unused and in its box."
ROW = ["W1001", "Anna Smith", datetime.date(2026, 3, 1), 1234.5, "arrived broken"]


def photo(width: int, height: int) -> Image.Image:
    coarse = (width // 8, height // 8)
    noise = random.Random(1).randbytes(coarse[0] * coarse[1] * 3)
    return Image.frombytes("RGB", coarse, noise).resize((width, height))


def heic(size: int) -> bytes:
    pillow_heif.register_heif_opener()
    options = {"enc_params": {"preset": "ultrafast"}, "quality": 30, "tile_size": 512}
    return files.picture(photo(size * 4, size * 3), "HEIF", **options)


# For each format: what makes a file of a size, the large size, and its unit.
MAKERS = {
    "jpg": (lambda n: files.picture(photo(n * 4, n * 3), "JPEG"), 1000, "12 megapixels"),
    "png": (lambda n: files.picture(photo(n * 4, n * 3), "PNG"), 600, "4.3 megapixels"),
    "webp": (lambda n: files.picture(photo(n * 4, n * 3), "WEBP"), 1000, "12 megapixels"),
    "heic": (heic, 1000, "12 megapixels"),
    "pdf": (lambda n: files.pdf(*[files.lines(*[SENTENCE] * 40)] * (n // 20)), 10_000, "500 pages"),
    "docx": (lambda n: files.word(*[SENTENCE] * n), 10_000, "10,000 paragraphs"),
    "xlsx": (lambda n: files.workbook(*[ROW] * n), 20_000, "100,000 cells"),
    "csv": (lambda n: f"{','.join(map(str, ROW))}\n".encode() * n, 20_000, "100,000 cells"),
    "txt": (lambda n: f"{SENTENCE}\n\n".encode() * n, 20_000, "20,000 paragraphs"),
    "md": (lambda n: f"{SENTENCE}\n\n".encode() * n, 20_000, "20,000 paragraphs"),
    "html": (lambda n: f"<p>{SENTENCE}".encode() * n, 20_000, "20,000 paragraphs"),
}


def milliseconds(content: bytes, extension: str, times: int) -> float:
    taken = []
    for _ in range(times):
        start = time.perf_counter()
        read(content, f"a.{extension}", DOCUMENTS | IMAGES, owner=extension)
        taken.append(time.perf_counter() - start)
    return statistics.median(taken) * 1000


def main() -> None:
    print("| Format | A small file | A large one |\n|---|---|---|")
    starts = []
    for extension, (make, size, title) in MAKERS.items():
        small = make(20)
        first, later = milliseconds(small, extension, 1), milliseconds(small, extension, 21)
        large = milliseconds(make(size), extension, 3) / 1000
        starts.append((first - later) / 1000)
        name = formats.TITLES[formats.named_by(f"a.{extension}") or ""]
        print(f"| {name} | {later:.1f} ms | {title}: {large:.2f} s |")
    print(f"Starting a reader took {min(starts):.2f} to {max(starts):.2f} s more.")


if __name__ == "__main__":
    main()
