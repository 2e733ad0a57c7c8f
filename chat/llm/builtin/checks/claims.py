"""Whether a sentence says that something was done which no call did, in English or Russian."""

import re
from collections.abc import Iterable, Iterator

from chat.llm.builtin.checks.record import CODE, Record, has_worked
from chat.llm.protocol import PastCall

# Each line has the stems of one deed, so that a Russian claim can rest on an English result.
DEEDS = [
    line.split()
    for line in """
    cancel отмен аннулир
    refund return reimburs возвра верн возмещ возмест
    sen email mail ship dispatch forward notif отправ высла посла уведом
    chang updat modif edit set switch renam измен обнов помен замен установ переимен
    reschedul mov postpon перенес перемещ перемест
    book reserv schedul hold заброн зарезерв запис запланир
    creat add plac open regist fil log созда добав откры зарегистр размещ
    delet remov eras удал
    renew extend продл
    pay paid charg оплат оплач заплат списа
    transfer connect escalat person перев перед соедин
    clos resolv закры реш
    block lock freez froze suspend disabl deactivat заблокир замор приостанов отключ выключ
    unblock unlock enabl activat разблокир включ активир
    restart reboot reset перезапу перезагру сбро
    assign назнач
    approv одобр утвер
    report mark отмеч отмет
    """.strip().splitlines()
]
# Any change that was made bears these out.
ANY_DEED = (
    "process complet submit confirm initiat issu done made appl sav record arrang "
    "оформ выполн обработ сдела подтвер заверш сохран приня готово"
)
ENGLISH = re.compile(
    r"\b(?:(?P<own>(?:i|we)(?:'ve| have)?)|(?:has|have|'s)(?: \w+)? been|was|were|(?:is|are) now"
    r"|(?:your|the)(?: [\w#-]+){1,4} is(?= \w+(?:[.!,]| and\b|$))|here is(?: \w+){1,4}(?= sent to)"
    r"|(?:is|are) being|successfully|and)(?: (?:now|just|already|also|successfully|gone ahead))*"
    r" (?:re-)?(?P<verb>\w+ed|sent|set|reset|paid|made|done|complete|frozen?)\b"
    r"|^\W*(?:[\w#-]+ ){0,2}?(?P<bare>\w+ed|done|sent)(?: successfully)?(?:[.!]|$)"
    r"|^\W*(?P<first>\w+ed|sent|paid) (?:(?:your|the|it)\b|(?:\w+ )?\S*\d)"
)
# A verb in the past, or a short participle, which the nouns «отмена» and «замена» are not.
RUSSIAN = re.compile(
    r"(?P<own>(?:^\W*(?:(?:хорошо|да|конечно|готово), )?|\b(?:я|мы) (?:\w+ )?))"
    r"(?P<verb>[а-я]{3,}(?:л[аи]?|нес))\b"
    r"|\b(?P<bare>[а-я]{3,}(?:(?<!м)ен|ан|ят|ыт)[аоы]?|^готово(?=[.!]|$))\b"
)
# Before the verb and in its clause, these make it a denial, a condition or a possibility.
NO_CLAIM = re.compile(
    r"(?:\b(?:not|no|nothing|never|if|once|when|after|until|unless|whether|can|could|will|be"
    r"|не|ни|если|когда|после|пока|ли|быть|будет|будут)\b|n't)[^,;:—–]*$"
)
REASSURANCE = re.compile(r"\b(?:no (?:problem|worries)|don't worry|не (?:волнуйтесь|переживайте))")
# All of a question, or only the last clause of "I have cancelled it, anything else?".
QUESTION = re.compile(
    r"^\W*(?:(?:do|did|does|have|has|is|are|was|were|would|should|shall|can|could|what|which|who"
    r"|where|why|how|вы|какой|какую|какое|какие)\b.*|[^,;:—–]*)\?$|[,;:—–][^,;:—–]*\?$"
)
# These are in a result that says it has not happened: "refunded": false, "refundable": true.
NOT_SO = re.compile(
    r'"\w+": ?(?:false|null|0(?:\.0+)?|""|\[\])(?=[,}])|\b(?!enable|disable)\w+able\b'
)
SHORTEST_STEM = 3


def is_unfounded(sentence: str, record: Record) -> bool:
    sentence = stated_in(sentence)
    stems = (verb.rstrip("e") for verb in verbs_on_offer(record))
    own_verbs = [[stem] for stem in stems if len(stem) >= SHORTEST_STEM]
    for verb, is_own in claims_in(sentence):
        deeds = (one for one in [*DEEDS, *own_verbs, ANY_DEED.split()] if has([verb], one))
        if (deed := next(deeds, None)) and not is_borne_out(deed, is_own, sentence, record):
            return True
    return False


def stated_in(sentence: str) -> str:
    """In plain lower case, and without what it only asks."""
    plain = sentence.lower().replace("’", "'").replace("ё", "е").replace(" - ", " — ")
    plain = re.sub(r"\*|\b_|_\b", "", plain).strip()
    return REASSURANCE.sub("", QUESTION.sub(".", plain))


def claims_in(sentence: str) -> Iterator[tuple[str, bool]]:
    """Each verb that reports a deed, and whether the assistant says that it did it itself."""
    for found in (*ENGLISH.finditer(sentence), *RUSSIAN.finditer(sentence)):
        group = "verb" if found["verb"] else "bare" if found["bare"] else "first"
        if not NO_CLAIM.search(sentence[: found.start(group)]):
            yield found[group], found["own"] is not None


def is_borne_out(deed: list[str], is_own: bool, sentence: str, record: Record) -> bool:
    """An older call counts only for a code that it names: one refund does not prove the next."""
    codes = set(CODE.findall(sentence))
    older = (call for call in record.earlier if codes & set(CODE.findall(text_of(call).lower())))
    calls = [call for call in (*record.latest, *older) if has_worked(call)]
    changes = [call for call in calls if record.is_change(call.name)]
    said = [text_of(call) for call in changes] + [call.result for call in calls if not is_own]
    if has(words_of(NOT_SO.sub("", " ".join(said))), deed):
        return True
    # Other words for a change that was made are fine, unless they are another tool's.
    return bool(changes) and not has(verbs_on_offer(record), deed)


def verbs_on_offer(record: Record) -> Iterator[str]:
    """Each change's first word, and its first known deed, as in shop_refund."""
    for words in (words_of(name) for name in record.tools if record.is_change(name)):
        yield from words[:1]
        yield from [word for word in words if any(has([word], deed) for deed in DEEDS)][:1]


def text_of(call: PastCall) -> str:
    return f"{call.name} {call.arguments} {call.result}"


def words_of(text: str) -> list[str]:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text)
    return re.findall(r"[^\W\d_]+", spaced.lower().replace("ё", "е"))


def has(words: Iterable[str], stems: list[str]) -> bool:
    return any(word.startswith(tuple(stems)) for word in words)
