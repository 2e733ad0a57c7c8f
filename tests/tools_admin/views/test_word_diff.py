import re

from hypothesis import given
from hypothesis import strategies as st

from tools_admin.templatetags import catalog_tags
from tools_admin.templatetags.catalog_tags import word_diff

TEXTS = st.text("abя .,\n", max_size=40)


@given(TEXTS, TEXTS)
def test_both_texts_are_shown_whole(old, new):
    found = list(catalog_tags.stretches(old, new))
    assert ["".join(pair[side] for pair in found) for side in (0, 1)] == [old, new]


def test_in_a_long_text_only_the_words_of_changed_sentences_are_compared(monkeypatch):
    sizes, matcher = [], catalog_tags.SequenceMatcher

    def counting(is_junk, before, after, **options):
        sizes.append(len(before))
        return matcher(is_junk, before, after, **options)

    monkeypatch.setattr(catalog_tags, "SequenceMatcher", counting)
    old = " ".join(f"Answer question {number} in the same way." for number in range(1000))
    new = old.replace(" 7 in the same", " 7 in the usual").replace(" 900 ", " 900b ")
    changed = re.findall("<(?:del|ins)>(.*?)<", word_diff(old, new))
    assert changed == ["same", "usual", "900", "900b"]
    assert sizes == [1000, 15, 15]
