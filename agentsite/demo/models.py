"""The demo shop's own data. Its tables stay empty unless `serve --demo` is run."""

from decimal import Decimal

from django.db import models


class Customer(models.Model):
    number = models.CharField(primary_key=True, max_length=10)
    email = models.EmailField()

    def __str__(self) -> str:
        return self.number


class Product(models.Model):
    name = models.CharField(max_length=100, unique=True)
    category = models.CharField(max_length=20)
    price = models.DecimalField(max_digits=8, decimal_places=2)
    in_stock = models.PositiveIntegerField()

    def __str__(self) -> str:
        return self.name


class Review(models.Model):
    """A product's review. The public writes these, so a tool that returns one is untrusted."""

    product = models.ForeignKey(Product, models.CASCADE, related_name="reviews")
    text = models.TextField()

    def __str__(self) -> str:
        return self.text


class Order(models.Model):
    number = models.CharField(primary_key=True, max_length=10)
    customer = models.ForeignKey(Customer, models.CASCADE)
    products = models.ManyToManyField(Product)
    status = models.CharField(max_length=12)
    total = models.DecimalField(max_digits=8, decimal_places=2)
    address = models.CharField(max_length=200)
    placed_on = models.DateField()
    delivery_on = models.DateField()
    location = models.CharField(max_length=100, blank=True)

    def __str__(self) -> str:
        return self.number

    @property
    def refunded(self) -> Decimal:
        return sum((refund.amount for refund in self.refunds.all()), Decimal())


class Refund(models.Model):
    order = models.ForeignKey(Order, models.CASCADE, related_name="refunds")
    amount = models.DecimalField(max_digits=8, decimal_places=2)
    reason = models.CharField(max_length=100)
    # A real shop would keep the photo itself.
    photo_sha256 = models.CharField(max_length=64, default="")
    idempotency_key = models.CharField(max_length=64, unique=True)

    def __str__(self) -> str:
        return f"R-{5000 + self.pk}"


class Email(models.Model):
    """The shop's outbox. Nothing is really sent."""

    to = models.EmailField()
    subject = models.CharField(max_length=200)
    body = models.TextField()
    idempotency_key = models.CharField(max_length=64, unique=True)

    def __str__(self) -> str:
        return self.subject


class Storefront(models.Model):
    """Which website is the demo's, so that it never takes over a real one of the same name."""

    website = models.OneToOneField("tools_admin.Website", models.CASCADE)
    # Those of its origins that the last start set.
    origins = models.JSONField(default=list)

    def __str__(self) -> str:
        return str(self.website)
