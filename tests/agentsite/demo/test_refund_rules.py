from agentsite.demo.models import Refund
from chat.actions import messaging
from tests.support.attached import photo, turn_with
from tests.support.scripted import calls, say
from tools_admin.models import User


def test_the_amount_and_the_days_total_say_who_must_agree_to_a_refund(demo_world):
    world = demo_world
    customer = User.objects.get(username="demo-customer")
    world.model.respond_with(lambda body: say("That is all."))

    def ask_for(**amount):
        world.conversation = messaging.start_conversation(customer, "demo-shop")
        world.turn(calls(("refund_order", {"order_id": "A-1024", **amount})), text="A-1024")
        call = world.conversation.calls.get()
        return call.awaiting or call.status

    assert ask_for() == "invalid"
    assert ask_for(amount=500.01) == "denied"
    assert ask_for(amount=20.01) == "staff"
    assert ask_for(amount=20) == "user"
    assert ask_for(amount=10.01) == "staff"
    assert ask_for(amount=10) == "user"


def test_a_refund_carries_a_photo(demo_world):
    world, customer = demo_world, User.objects.get(username="demo-customer")
    world.conversation = messaging.start_conversation(customer, "demo-shop")
    asked = calls(("refund_order", {"order_id": "A-1021", "amount": 49, "photo": "file_1"}))
    world.turn(say("What is wrong with it?"), text="It is about A-1021")
    [row] = turn_with(world, [photo()], asked, say("Refunded."))
    world.approve(User.objects.get(username="demo-approver"))
    world.work()
    assert world.told[0]["photo"] == "dent.jpg"
    assert Refund.objects.get(order="A-1021").photo_sha256 == row.sha256
