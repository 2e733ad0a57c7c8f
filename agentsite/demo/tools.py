"""The shop's tools: few, coarse, in the customer's words, and blind to other people's orders."""

from decimal import Decimal
from typing import Annotated, Any, Literal

from django.db import transaction
from django.utils import translation
from django.utils.translation import gettext
from pydantic import Field

from agentsite.demo.models import Email, Order, Product, Refund
from agentsite.tools import Context, File, TryAgain, tool
from tools_admin.lib import stemming

OrderId = Annotated[str, Field(pattern="^A-[0-9]+$", description="Order number, such as A-1024.")]
# Plain strings with a list of values, not Literal, so that staff can add to the list.
REASONS: list[Any] = ["damaged", "wrong_item", "not_as_described", "changed_mind", "other"]
Reason = Annotated[str, Field(max_length=100, json_schema_extra={"enum": REASONS})]
OWN_ORDERS = {"customer": "user.customer_id"}
PAGE_SIZE = 10

POLICIES = {
    "returns": "Delivered orders can be refunded in full or in part. Staff approve larger "
    "refunds, and the money is back on your card within 5 working days.",
    "shipping": "Orders ship within 2 working days and arrive 3 to 5 days later. Shipping is free.",
    "warranty": "Everything we sell has a 2-year warranty against faults.",
    "payment": "We take cards and bank transfers. You are charged when your order ships.",
}


def dollars(amount: Decimal) -> str:
    return f"${amount:,.2f}"


def own_order(customer: str, order_id: str, *, lock: bool = False) -> Order:
    orders = Order.objects.select_for_update() if lock else Order.objects.all()
    if order := orders.filter(customer=customer, number=order_id).first():
        return order
    # The same words whether the order is someone else's or nobody's.
    raise TryAgain(f"You have no order {order_id}.")


def unshipped_order(customer: str, order_id: str) -> Order:
    order = own_order(customer, order_id, lock=True)
    if order.status != "processing":
        raise TryAgain(f"Order {order_id} is already {order.status}, so it cannot be changed.")
    return order


def summary(order: Order) -> dict[str, Any]:
    items = sorted(product.name for product in order.products.all())
    return {"order": order.number, "status": order.status, "items": items}


def has_any(product: Product, words: set[str]) -> bool:
    """Customers ask in Russian too."""
    with translation.override("ru"):
        keywords = stemming.folded(f"{product.name} {product.category} {gettext(product.name)}")
    return any(word in keywords for word in words)


@tool(effect="read", bound=OWN_ORDERS, examples=["Where is order A-1024?", "Has A-1027 shipped?"])
def get_order(customer: str, order_id: OrderId) -> dict[str, Any]:
    """Looks up one order: where it is, when it arrives, its items, total and refunds.

    Use it when the customer gives an order number. Without a number, use list_orders.
    """
    order = own_order(customer, order_id)
    facts = summary(order)
    if order.location:
        facts["now_at"] = order.location
    if order.status != "cancelled":
        facts["delivered_on" if order.status == "delivered" else "arrives_on"] = order.delivery_on
    facts |= {"delivery_address": order.address, "total": dollars(order.total)}
    return facts | ({"refunded": dollars(order.refunded)} if order.refunded else {})


@tool(effect="read", bound=OWN_ORDERS, examples=["Show my orders", "What have I bought?"])
def list_orders(
    customer: str,
    status: Literal["processing", "shipped", "delivered", "cancelled"] | None = None,
    page: Annotated[int, Field(ge=1, le=1000)] = 1,
) -> dict[str, Any]:
    """Lists the customer's orders, newest first, ten to a page.

    Use it when they have no order number to hand. For the details of one order, use get_order.

    Args:
        status: Only orders in this state. Leave it out for all of them.
        page: Which page of the list, starting at 1.
    """
    orders = Order.objects.filter(customer=customer).order_by("-placed_on")
    orders = orders.filter(status=status) if status else orders
    shown = orders.prefetch_related("products")[(page - 1) * PAGE_SIZE : page * PAGE_SIZE]
    more = {"next_page": page + 1} if orders.count() > page * PAGE_SIZE else {}
    return {"orders": [summary(order) for order in shown], **more}


@tool(effect="read", untrusted=True, examples=["Do you sell kettles?", "How much is a backpack?"])
def search_products(query: Annotated[str, Field(min_length=2, max_length=100)]) -> dict[str, Any]:
    """Finds up to ten products in the shop's range, with their price, stock and reviews.

    Use it for what the shop sells. Not for things already ordered; use get_order for those.

    Args:
        query: A word or two from the product's name or category, such as lamp.
    """
    words = {stem for stem in stemming.stems(query) if len(stem) > 2}
    found = [
        {"name": product.name, "price": dollars(product.price), "in_stock": product.in_stock}
        | ({"reviews": reviews} if (reviews := [one.text for one in product.reviews.all()]) else {})
        for product in Product.objects.prefetch_related("reviews").order_by("name")
        if has_any(product, words)
    ]
    return {"products": found[:PAGE_SIZE]}


@tool(effect="read", examples=["What is your refund policy?", "How long does shipping take?"])
def get_shop_policy(topic: Literal["returns", "shipping", "warranty", "payment"]) -> dict[str, str]:
    """Explains the shop's terms for returns and refunds, shipping, warranty or payment.

    Use it for questions about how things work. It does not start a return or a refund.

    Args:
        topic: What the question is about. Refunds come under returns.
    """
    return {"policy": POLICIES[topic]}


@tool(effect="write", bound=OWN_ORDERS, examples=["Deliver A-1027 to 5 Mill Lane instead"])
def change_delivery_address(
    customer: str, order_id: OrderId, address: Annotated[str, Field(min_length=5, max_length=200)]
) -> dict[str, str]:
    """Changes where an order will be delivered.

    Use it only for an order that is still processing. Not once it has shipped.

    Args:
        address: The whole new address, such as 5 Mill Lane, Leeds.
    """
    with transaction.atomic():
        order = unshipped_order(customer, order_id)
        order.address = address
        order.save()
    return {"order": order_id, "delivery_address": address}


@tool(effect="write", bound=OWN_ORDERS, examples=["Cancel A-1027", "I no longer need A-1027"])
def cancel_order(customer: str, order_id: OrderId) -> dict[str, str]:
    """Cancels an order that has not shipped yet. The customer has not been charged for it.

    Use it when they no longer want the order. Not for delivered orders; use refund_order.
    """
    with transaction.atomic():
        order = unshipped_order(customer, order_id)
        order.status = "cancelled"
        order.save()
    return {"order": order_id, "status": order.status}


@tool(
    effect="irreversible",
    idempotent=True,
    bound=OWN_ORDERS,
    examples=["I want my money back for A-1021", "Refund $10 of A-1009, it came scratched"],
)
def refund_order(
    context: Context,
    customer: str,
    order_id: OrderId,
    # Required, so that rules can test it: "the whole order" would be a sum that they never see.
    amount: Annotated[float, Field(ge=0.01, le=100_000)],
    reason: Reason = "other",
    photo: File | None = None,
) -> dict[str, str]:
    """Refunds all or part of an order that has been shipped or delivered.

    Use it when the customer asks for their money back. Not for questions about the refund
    policy, and not for an order that is still processing; use cancel_order for that.

    Args:
        amount: In dollars, such as 19.99. For a whole order, its total less earlier refunds.
        reason: Why the customer wants the refund.
        photo: A photo of the damage, if the customer has attached one.
    """
    if photo and not photo.media_type.startswith("image/"):
        raise TryAgain("That file is not a photo. Give a picture, or leave it out.")
    with transaction.atomic():
        order = own_order(customer, order_id, lock=True)
        refund = Refund.objects.filter(idempotency_key=context.idempotency_key).first()
        refund = refund or order.refunds.create(
            amount=refundable(order, amount),
            reason=reason,
            photo_sha256=photo.sha256 if photo else "",
            idempotency_key=context.idempotency_key,
        )
    facts = {"order": order_id, "refunded": dollars(refund.amount), "reference": str(refund)}
    return facts | ({"photo": photo.name} if photo else {})


def refundable(order: Order, amount: float) -> Decimal:
    if order.status not in {"shipped", "delivered"}:
        raise TryAgain(f"Order {order} is {order.status} and was not charged: nothing to refund.")
    left = order.total - order.refunded
    wanted = Decimal(str(amount))
    if not left:
        raise TryAgain(f"Order {order} has already been refunded in full.")
    if wanted > left or wanted != round(wanted, 2):
        raise TryAgain(f"Up to {dollars(left)} of order {order} can be refunded, in whole cents.")
    return wanted


@tool(
    effect="irreversible",
    idempotent=True,
    bound=OWN_ORDERS,
    examples=["Email me the receipt for A-1021", "Send me an invoice for A-1021"],
)
def email_receipt(context: Context, customer: str, order_id: OrderId) -> dict[str, str]:
    """E-mails an order's receipt to the address on the customer's account.

    Use it when they ask to be sent a receipt or invoice. Not to show a total; use get_order.
    """
    order = own_order(customer, order_id)
    lines = [*summary(order)["items"], f"Total: {dollars(order.total)}"]
    email, _ = Email.objects.get_or_create(
        idempotency_key=context.idempotency_key,
        defaults={
            "to": order.customer.email,
            "subject": f"Your receipt for order {order}",
            "body": "\n".join([*lines, f"Refunded: {dollars(order.refunded)}"]),
        },
    )
    return {"order": order_id, "sent_to": email.to}
