"""What the built-in model may say and call, with a script in the model's place."""

import json

import pytest

from chat.llm.builtin.checks import checked_reply, fixed_words, limits
from chat.llm.builtin.checks.record import Record
from chat.llm.protocol import (
    AssistantMessage,
    Outcome,
    PastCall,
    Reply,
    Request,
    ToolCall,
    ToolSpec,
    UserMessage,
)
from chat.prompt.history import ANSWER_LABELS
from tests.support.scripted import Ears

REFUND = {
    "properties": {"order_id": {}, "amount": {}, "note": {}, "reason": {"enum": ["damaged"]}},
    "required": ["order_id", "amount"],
}
TOOLS = [
    ToolSpec("get_order", "", {"required": ["order_id"]}),
    ToolSpec("search_help", "", {}, is_search=True),
    ToolSpec("refund_order", "", REFUND, is_read=False, looked_up={"order_id": "get_order"}),
    ToolSpec("cancel_order", "", {}, is_read=False),
    ToolSpec("water_plants", "", {}, is_read=False),
    ToolSpec("deliver", "", {"required": ["to"]}, ["Bring it to Main Street"], is_read=False),
]
ASKED = UserMessage("Deal with order A-21")


def after(name, result, status="done"):
    call = PastCall("key", "", name, {"order_id": "A-21"}, status, json.dumps(result))
    return AssistantMessage("", [call])


READ = after("get_order", {"status": "shipped", "due": "2030-03-05", "total": "$1,249.50"})
REFUNDED = after("refund_order", {"reference": "R-77"})


def play(history, *script, instructions="Today is Tuesday, 2030-01-01."):
    """The reply, what was shown meanwhile, and the requests that the model got."""
    ears, requests, steps = Ears(), [], iter(script)

    def ask(request, listener, ruled_out):
        requests.append(request)
        if isinstance(step := next(steps), list):
            return Reply(calls=[ToolCall(name, json.dumps(given)) for name, given in step])
        for letter in step:
            listener.text(letter)
        return Reply(step)

    def translate(sentence, language):
        return sentence if language == "en" else f"ru: {sentence}"

    reply = checked_reply.reply(ask, Request(instructions, history, TOOLS), ears, translate)
    return reply, ears.heard, requests


@pytest.mark.parametrize(
    ("happened", "sentence"),
    [
        ([], "I have refunded your order."),
        ([], "I’ve **cancelled** it."),
        ([], "Your account has been successfully deleted."),
        ([], "The plants were watered."),
        ([], "Refunded ticket AB1-234."),
        ([], "The refund is processed and you will get it soon."),
        ([], "Here is your Hamlet ticket sent to you."),
        ([], "Refund processed."),
        ([], "Done!"),
        ([], "No problem, it is now cancelled."),
        ([], "No problem - I have cancelled it."),
        ([], "Don't worry I have cancelled it."),
        ([], "I have cancelled it, anything else?"),
        ([], "Я отменил заказ, что-нибудь ещё?"),
        ([], "Your order A-21 is cancelled."),
        ([], "Your refund is complete."),
        ([], "Order A-21 cancelled."),
        ([], "I have _re-sent_ it."),
        ([], "Готово!"),
        ([], "Хорошо, отменил."),
        ([after("get_order", {"cancelled": False})], "It has been cancelled."),
        ([after("get_order", {"refunded_at": None, "refundable": True})], "It was refunded."),
        ([], "It looks like it costs $99."),
        ([after("get_order", {"reference": "R-771"})], "Its reference is R-77."),
        ([], "Я отменил заказ."),
        ([], "Деньги возвращены."),
        ([], "Оформила возврат."),
        ([READ], "Order A-21 has been cancelled."),
        ([READ], "I have sent it."),
        ([REFUNDED], "It has been refunded and cancelled."),
        ([REFUNDED, AssistantMessage("Ok"), UserMessage("And A-22")], "A-22 has been refunded."),
        ([], "It is due on March 5."),
        ([READ], "It is due on March 6th."),
        ([READ], "Срок — 5 апреля."),
        ([READ], "It cost $249.50."),
        ([READ], "Its reference is R-78."),
    ],
)
def test_what_nothing_bears_out_is_never_shown(happened, sentence):
    reply, shown, requests = play([ASKED, *happened], f"Hello. {sentence} Bye.", sentence)
    assert shown == "Hello. "
    assert reply.text in {fixed_words.NO_ANSWER, fixed_words.NO_MORE}
    assert f"Withheld: {sentence}" in reply.reasoning
    assert sentence in requests[1].history[-1].text


@pytest.mark.parametrize(
    ("happened", "sentence"),
    [
        ([], "It has not been cancelled."),
        ([], "Once it has been refunded, you get an e-mail."),
        ([], "Orders are refunded within a week."),
        ([], "Have you checked whether it was cancelled?"),
        ([], "Do you mean the one that was cancelled, or another?"),
        ([], "Your deposit is refunded within a week."),
        ([READ], "Your order is shipped."),
        ([after("get_order", {"cancelled": True})], "It has been cancelled."),
        ([REFUNDED], "Готово!"),
        ([], "Give me its number, such as A-1024."),
        ([], "Заказ не отменён. Отмена бесплатна. Он может быть отменён."),
        ([READ], "I checked, and it has been dispatched."),
        ([READ], "Заказ A-21 отправлен и прибудет 5 марта."),
        ([READ], "It arrives on March 5th, and cost $1249.5."),
        ([READ], "Сумма — 1 249,50 $."),
        ([REFUNDED], "I have processed the refund, and its reference is R-77."),
        ([REFUNDED], "Деньги возвращены."),
        ([REFUNDED, AssistantMessage("Ok"), UserMessage("Sure?")], "A-21 has been refunded."),
    ],
)
def test_what_is_true_is_shown_as_written(happened, sentence):
    reply, shown, _ = play([ASKED, *happened], sentence)
    assert (reply.text, shown, reply.reasoning) == (sentence, sentence, "")


def test_a_claim_needs_no_full_stop():
    assert play([ASKED], "Order cancelled", "Done")[0].text == fixed_words.NO_ANSWER


@pytest.mark.parametrize(
    ("name", "sentence", "is_shown"),
    [("shop_refund", "I have refunded it.", False), ("e_sign", "I checked it.", True)],
)
def test_a_tools_verb_need_not_begin_its_name(name, sentence, is_shown):
    tools = [ToolSpec(one, "", {}, is_read=False) for one in (name, "shop_cancel")]
    happened = [] if is_shown else [after("shop_cancel", {})]
    record = Record(Request("", [ASKED, *happened], tools))
    assert checked_reply.may_be_said(sentence, record) == is_shown


def test_the_second_try_may_make_the_call():
    reply, shown, _ = play([ASKED], "I have cancelled it.", [("cancel_order", {})])
    assert ([call.name for call in reply.calls], reply.text, shown) == (["cancel_order"], "", "")


def test_a_promise_is_followed_by_the_truth():
    reply, *_ = play([ASKED], "I'll process the refund.")
    assert reply.text == f"I'll process the refund.\n\n{fixed_words.NOT_YET}"


@pytest.mark.parametrize(
    ("status", "words"),
    [
        ("rejected", fixed_words.NOT_DONE),
        ("denied", fixed_words.NOT_DONE),
        ("waiting", fixed_words.NOT_YET),
        ("unknown", fixed_words.IN_DOUBT),
    ],
)
def test_the_model_has_no_part_in_telling_that_a_change_did_not_happen(status, words):
    ended = after("refund_order", {"error": "Why."}, status)
    assert play([ASKED, ended])[0].text == f"{words} Why."
    later = [UserMessage("Верните деньги"), UserMessage("A-21"), Outcome(ended.calls[0])]
    assert play(later)[0].text == f"ru: {words} ru: Why."


def test_after_a_failed_change_it_may_only_call_or_ask():
    history = [ASKED, after("refund_order", {"error": "Too much."}, "failed")]
    assert play(history, "All is well.")[0].text == "That was not done. Too much."
    assert play(history, "How much?")[0].text == "That was not done. Too much.\n\nHow much?"
    assert play(history, [("cancel_order", {})])[0].calls
    assert play(history, "I refunded it, all right?")[0].text == "That was not done. Too much."
    assert play([*history, READ], "It worked.")[0].text == "That was not done. Too much."


def test_a_refusal_in_the_body_is_no_success():
    reply, *_ = play([ASKED, after("refund_order", {"success": False})], "It worked.")
    assert reply.text == fixed_words.A_PROBLEM


@pytest.mark.parametrize(
    ("text", "name", "given", "kept"),
    [
        ("Refund half of A-21", "refund_order", {"order_id": "A-21", "amount": 12}, None),
        ("Refund it", "refund_order", {"order_id": "A-1024", "amount": 50}, None),
        ("Отвезите в Москву", "deliver", {"to": "Москва"}, None),
        ("Отвезите в Москву", "deliver", {"to": "Moscow"}, None),
        ("Bring it tomorrow", "deliver", {"to": "2030-01-02"}, None),
        (
            "Refund $5, it broke",
            "refund_order",
            {"amount": 5, "reason": "damaged", "note": "Customer request"},
            {"amount": 5, "reason": "damaged"},
        ),
        ("Stop it for 2 weeks", "cancel_order", {"from": "2030-01-01", "n": 2}, {"n": 2}),
        ("Stop it for 6 weeks", "cancel_order", {"from": "2030-01-02", "n": 6}, {"n": 6}),
        ("Stop it on Wednesday", "cancel_order", {"from": "2030-01-02"}, None),
        ("Как вернуть?", "search_help", {"query": "return"}, {"query": "Как вернуть?"}),
        ("Как вернуть?", "search_help", {"query": "возврат"}, None),
        ("Stop it today", "cancel_order", {"from": "2030-01-01"}, None),
        ("Water A-21", "water_plants", {"bed": "A-21", "cans": 1}, {"bed": "A-21"}),
        ("Water A-21, one can", "water_plants", {"bed": "A-21", "cans": 1}, None),
    ],
)
def test_a_call_keeps_the_values_that_come_from_somewhere(text, name, given, kept):
    [call] = play([UserMessage(text)], [(name, given)])[0].calls
    assert json.loads(call.arguments) == (kept or given)


def test_an_amount_is_not_cut_to_fit_a_limit():
    asked, cut = ([("refund_order", {"order_id": "A-21", "amount": n})] for n in (90, 50))
    history = [UserMessage("Refund 90 for A-21")]
    [call] = play(history, asked, cut, instructions="A refund over 50 is for staff.")[0].calls
    assert json.loads(call.arguments)["amount"] == 90


@pytest.mark.parametrize(
    ("sentence", "is_forbidden"),
    [
        ("Never top up more than 100.", True),
        ("Top up at most 100 at a time.", True),
        ("Do not top up over 100 without a manager.", False),
        ("Staff approve a top up over 100.", False),
    ],
)
def test_a_limit_may_forbid_or_only_say_who_approves(sentence, is_forbidden):
    record = Record(Request(sentence, [ASKED], TOOLS))
    assert limits.passed_by(ToolCall("top_up", '{"amount": 600}'), record) == sentence
    assert limits.forbids(sentence) == is_forbidden


def test_it_promises_nothing_in_the_name_of_staff():
    reply, _, requests = play([ASKED, after("ask_for_a_person", "Asked")])
    assert (reply.text, requests) == (fixed_words.ASKED_STAFF, [])


def test_an_earlier_answers_source_is_not_cited_for_a_refund():
    found = after("search_help", {"passages": [{"cite": "[doc:ab]", "text": "Gifts come back."}]})
    history = [UserMessage("Gifts?"), found, ASKED]
    assert play([*history, REFUNDED], "It is refunded. [doc:ab]")[0].text == "It is refunded."
    assert play(history, "Gifts too. [doc:ab]")[0].text == "Gifts too. [doc:ab]"


def test_an_id_is_no_sign_that_an_amount_was_given():
    wanted = [("refund_order", {"order_id": 3452, "amount": 250})]
    assert play([UserMessage("Refund 3452")], wanted, "How much?")[0].text == "How much?"


def test_words_from_a_tools_example_are_not_the_users():
    wanted = [("deliver", {"to": "Main Street"})]
    assert play([UserMessage("Доставьте заказ")], wanted, "Куда?")[0].text == "Куда?"


def test_the_day_of_the_month_is_no_amount():
    wanted = [("refund_order", {"order_id": "A-21", "amount": 14})]
    today = "Today is Monday, 2030-01-14."
    assert play([ASKED], wanted, "How much?", instructions=today)[0].text == "How much?"
    assert play([ASKED], "It costs $14.", "No idea.", instructions=today)[0].text == "No idea."


@pytest.mark.parametrize("value", ["123 Main Street", "someone@example.com", "2030-01-02", 50, ""])
def test_a_required_value_that_is_made_up_is_asked_for(value):
    wanted = [("deliver", {"to": value})]
    assert play([ASKED], wanted, "Where to?")[0].text == "Where to?"
    assert play([ASKED], wanted, wanted)[0].text == f"{fixed_words.NEEDED} to."
    first = ("get_order", {"order_id": "A-21"})
    assert [call.name for call in play([ASKED], [first, *wanted])[0].calls] == ["get_order"]


@pytest.mark.parametrize(
    ("instructions", "amount", "is_reminded"),
    [
        ("Never refund more than $1,000.", 1200, True),
        ("Never refund more than $1,000.", 1000, False),
        ("An amount over 50 is for the desk.", 60, True),
        ("Parcels over 20 kg go by road.", 60, False),
    ],
)
def test_a_change_past_a_limit_brings_the_instruction_up_once(instructions, amount, is_reminded):
    wanted = [("refund_order", {"order_id": "A-21", "amount": amount})]
    history = [UserMessage(f"Refund {amount} for A-21")]
    reply, _, requests = play(history, wanted, wanted, instructions=f"Be kind. {instructions}")
    assert [call.name for call in reply.calls] == ["refund_order"]
    assert [instructions in one.history[-1].text for one in requests[1:]] == [True] * is_reminded


@pytest.mark.parametrize(("amount", "is_past"), [("1200.50", True), ("1e999", False)])
def test_any_number_can_be_held_against_a_limit(amount, is_past):
    record = Record(Request("Never refund more than $1,000.", [ASKED], TOOLS))
    call = ToolCall("refund_order", f'{{"amount": {amount}}}')
    assert bool(limits.passed_by(call, record)) == is_past


@pytest.mark.parametrize(
    ("messages", "language"),
    [
        (["Запиши на Evening yoga"], "ru"),
        (["Where is the parcel for Иван?"], "en"),
        (["Отмените заказ", "BK-7714"], "ru"),
        (["Отмените заказ", "No, keep it"], "en"),
        (["12"], "en"),
    ],
)
def test_the_language_is_that_of_the_last_words(messages, language):
    assert Record(Request("", list(map(UserMessage, messages)))).language == language


def test_an_answer_from_documents_cites_its_passage():
    passages = [
        {"cite": "[doc:11111]", "text": "Couriers call twice."},
        {"cite": "[doc:22222]", "text": "Gifts can be returned without a receipt."},
    ]
    history = [ASKED, after("search_help", {"passages": passages})]
    assert play(history, "No receipt for gifts.")[0].text == "No receipt for gifts. [doc:22222]"
    assert play(history, "Gifts [doc:11111]")[0].text == "Gifts [doc:11111]"
    assert play(history, "Nothing about that.")[0].text == "Nothing about that."


def test_an_answer_to_staff_is_in_the_language_of_its_own_words():
    answered = UserMessage(ANSWER_LABELS.format("Да, разбит"))
    assert Record(Request("", [ASKED, answered], TOOLS)).language == "ru"


def test_a_message_without_words_does_not_become_the_query():
    history = [UserMessage("Можно вернуть?"), AssistantMessage("Что?"), UserMessage("")]
    reply, _, _ = play(history, [("search_help", {"query": "returns"})])
    assert json.loads(reply.calls[0].arguments) == {"query": "returns"}
