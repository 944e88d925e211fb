import multiprocessing

import pytest

from rateplan.parallel import MAX_THREADS, in_pairs, in_parallel, one_ahead


def row_of_products(first):
    return in_parallel(lambda second: first * second, [1, 2, 3])


def test_nested_work_ends_and_keeps_its_order():
    firsts = range(4 * MAX_THREADS)
    assert in_parallel(row_of_products, firsts) == [[first, 2 * first, 3 * first] for first in firsts]


def test_the_first_error_is_raised_and_later_work_still_runs():
    with pytest.raises(ValueError, match="'a'"):
        in_parallel(int, ["1", "a", "b"])
    assert in_parallel(int, ["1", "2"]) == [1, 2]


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_process_has_workers_of_its_own():
    in_parallel(row_of_products, range(MAX_THREADS))
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(row_of_products, [2]).get(timeout=60) == [2, 4, 6]


def test_items_made_ahead_keep_their_order_and_an_error_keeps_its_place():
    made = one_ahead(map(int, ["0", "1", "2", "3", "x"]))
    assert [next(made) for _ in range(4)] == [0, 1, 2, 3]
    with pytest.raises(ValueError, match="'x'"):
        next(made)


def test_the_first_item_alone_makes_no_other():
    items = iter([1, 2, 3])
    assert next(one_ahead(items)) == 1
    assert list(items) == [2, 3]


def test_pairs_keep_their_order_and_take_no_item_early():
    items = iter(range(5))
    squares = in_pairs(lambda number: number**2, items)
    assert [next(squares), next(squares)] == [0, 1]
    assert next(items) == 2
    assert list(squares) == [9, 16]
