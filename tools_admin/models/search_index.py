"""What search reads: passages, the words in them, and tools' vectors."""

from django.db import models

from tools_admin.models.catalog import ToolVersion
from tools_admin.models.sources import Source


class Block(models.Model):
    """A run of a source's passages. A search reads a few rows for each block, not each passage."""

    source = models.ForeignKey(Source, models.CASCADE, related_name="+")
    # How many places have been given out. A place is never given out again.
    used = models.PositiveIntegerField(default=0)
    # The number of terms at each place, which is 0 where there is no passage.
    lengths = models.BinaryField()
    # The space in which every passage has a vector. Any change to the block clears it.
    complete_in = models.CharField(max_length=64, default="")
    sketch_space = models.CharField(max_length=64, default="")
    sketch_digest = models.CharField(max_length=64, default="")
    sketch = models.BinaryField(default=b"")

    class Meta:
        default_permissions = []

    def __str__(self) -> str:
        return f"Block {self.pk}"


class Passage(models.Model):
    """A piece of a document. It never changes, and its id is never used again."""

    block = models.ForeignKey(Block, models.CASCADE, related_name="passages", db_index=False)
    place = models.PositiveIntegerField()
    # A plain id, since the index does not know what a document is.
    document = models.BigIntegerField(db_index=True)
    # Its order in the document, from 0.
    position = models.PositiveIntegerField()
    page = models.PositiveIntegerField(null=True)
    # Which model made the vector. Vectors of different spaces are never compared.
    space = models.CharField(max_length=64, default="")
    vector = models.BinaryField(default=b"")
    title = models.TextField()
    heading = models.TextField()
    text = models.TextField()
    # The terms under which it is listed, so that removal does not depend on today's stemmer.
    terms = models.TextField()

    class Meta:
        default_permissions = []
        constraints = [models.UniqueConstraint(fields=["block", "place"], name="passage_place")]

    def __str__(self) -> str:
        return f"Passage {self.pk}"


class Posting(models.Model):
    """The places in a block that have a term, and how often, as pairs of numbers."""

    block = models.ForeignKey(Block, models.CASCADE, related_name="+", db_index=False)
    term = models.TextField()
    entries = models.BinaryField()

    class Meta:
        default_permissions = []
        constraints = [models.UniqueConstraint(fields=["block", "term"], name="posting_term")]

    def __str__(self) -> str:
        return self.term


class ToolVector(models.Model):
    version = models.OneToOneField(ToolVersion, models.CASCADE, related_name="vector")
    space = models.CharField(max_length=64)
    vector = models.BinaryField()

    class Meta:
        default_permissions = []

    def __str__(self) -> str:
        return f"Vector {self.pk}"
