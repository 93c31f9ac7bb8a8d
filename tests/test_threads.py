import time

import pytest

from phaseloop.files.threads import read_ahead, write_behind


def slowly(number):
    time.sleep(0.002 * (number % 3))
    return 60 // (5 - number)


def failing_keys():
    yield from range(5)
    raise ZeroDivisionError


@pytest.mark.parametrize("keys", [lambda: range(9), failing_keys])
def test_reading_ahead_keeps_the_order_of_items_and_errors(keys):
    items = []
    with pytest.raises(ZeroDivisionError):
        for item in read_ahead(slowly, keys(), 4):
            items.append(item)
    assert items == [12, 15, 20, 30, 60]


@pytest.mark.parametrize(("count", "error"), [(5, KeyboardInterrupt), (9, ZeroDivisionError)])
def test_writing_behind_counts_all_up_to_a_failure_however_it_ends(count, error):
    results = []
    with pytest.raises(error), write_behind(results.append, 4) as write:
        for number in range(count):
            write(lambda number=number: slowly(number))
        raise KeyboardInterrupt
    assert results == [12, 15, 20, 30, 60]
