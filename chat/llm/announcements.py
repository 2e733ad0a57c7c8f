"""Telling a reply that says a call is coming from one that answers, in English and Russian."""

import re
from collections.abc import Sequence

from chat.llm import written_calls

# Only the end counts: an answer that begins "Let me check" and goes on has its own look.
ENDING_LENGTH = 400
SENTENCES_READ = 2
SENTENCE = re.compile(r"[^.!?…\n]*\w[^.!?…\n]*")
ABOUT_TO = (
    r"(?:i'll|i will|i'm going to|i am going to|i need to|let me|let's|while i)"
    r"(?: (?:now|just|first|then|also|quickly|go ahead and|proceed to|try to|need to))*"
)
ENGLISH_VERBS = (
    "check look search find fetch get retrieve pull process proceed call use run submit send "
    "cancel update create book place issue initiate start arrange change verify"
)
RUSSIAN_VERBS = (
    "проверю посмотрю поищу найду уточню узнаю запрошу получу вызову выполню оформлю отменю "
    "отправлю изменю обновлю создам забронирую верну продлю запишу добавлю удалю обработаю "
    "проверяю ищу уточняю запрашиваю вызываю выполняю оформляю отменяю отправляю обрабатываю"
)
UNDER_WAY = (
    r"(?:^\W*|\bi'm |\bi am )(?:now )?"
    r"(?:checking|looking|searching|fetching|retrieving|processing|submitting|cancell?ing)"
    r" (?:up|for|into|your|the|that|this|it)\b(?!.*\b(?:takes|is|are|can|will|may)\b)"
)
RUSSIAN = (
    rf"\b(?:{'|'.join(RUSSIAN_VERBS.split())})\b"
    r"|\b(?:давайте|позвольте(?: мне)?) (?:провери|посмотр|поищем|поискать|найд[её]м|найти)"
)
# Someone else's promise, or one in a draft for the user to send.
QUOTED = re.compile(r'"[^"\n]*+"|“[^“”\n]*+”|«[^«»\n]*+»|^[ \t]*+>.*+', re.MULTILINE)
# It is waiting for the user or for staff, and rightly makes no call.
NOT_YET = re.compile(
    r"\?|\b(?:if|once|when|after|as soon as|until|unless|let me know|get back"
    r"|please (?:provide|tell|give|send|share|specify|confirm)"
    r"|(?:tell|send|show) me|give me (?:the|your|its)|say the word"
    r"|(?<!'ll )(?<!will )(?<!me )(?:provide|share|confirm|reply|say|pick|choose|paste|attach)"
    r"\b.* (?:and|then|so) i"
    r"|если|когда|как только|после|укажите|уточните|сообщите|назовите|напишите|пришлите|скажите"
    r"|подтвердите|выберите|ответьте|отправьте|прикрепите|дайте знать|(?:за)?хотите"
    r"|укажи|уточни|сообщи|назови|напиши|скажи|подтверди|выбери|дай знать|не \w+[юу])\b"
)


def announces_a_call(text: str, tools: Sequence[str]) -> bool:
    """Also true of a call in a block of code with nothing around it, which may be meant to run."""
    if written_calls.is_only_a_quoted_call(text, tools):
        return True
    prose = QUOTED.sub("x", written_calls.without_code(text))
    prose = prose.rstrip()[-ENDING_LENGTH:].lower().replace("’", "'")
    sentences = list(SENTENCE.finditer(prose))[-SENTENCES_READ:]
    if not sentences or NOT_YET.search(prose, sentences[0].start()):
        return False
    # The tools' own verbs are the ones that matter most, as in refund_order.
    own = (word.lower() for name in tools for word in re.findall(r"^[A-Za-z][a-z]{2,}", name))
    verbs = "|".join(sorted({*ENGLISH_VERBS.split(), *own}))
    announcement = re.compile(
        rf"\b{ABOUT_TO} (?:{verbs})\b(?! you\b| started)|{UNDER_WAY}|{RUSSIAN}"
    )
    return any(announcement.search(one[0]) for one in sentences)
