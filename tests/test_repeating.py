"""Which tests CI leaves out on PostgreSQL."""

from tests.support import repeating


def note(*statements, count=10, always=False):
    return {"statements": statements, "count": count, "always": always}


def test_only_tests_that_add_no_statement_are_left_out():
    notes = {
        "race": note(1, always=True),
        "same race": note(1, always=True),
        "as the race": note(1),
        "short": note(1, 2, 3),
        "long": note(2, 3, count=100),
        "long and alone": note(3, 4, count=1000),
    }
    assert repeating.needless(notes) == {"as the race", "long"}


def test_the_number_of_rows_makes_no_new_statement_but_a_column_does():
    one = repeating.shape_of("INSERT INTO t (a, b) VALUES (%s, %s)")
    assert repeating.shape_of("INSERT INTO t (a, b) VALUES (%s, %s), (%s, %s)") == one
    assert repeating.shape_of("INSERT INTO t (a, c) VALUES (%s, %s)") != one


def test_values_that_postgresql_may_refuse_are_noted():
    values = ["plain", "a\0", 7, 2**15, 2**31]
    assert list(repeating.hazards_in(values)) == ["NUL", "over 16 bits", "over 32 bits"]
