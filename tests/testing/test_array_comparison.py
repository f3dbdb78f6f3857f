"""Arrays compared as numbers: what must fail, what must pass, and `crossframe diff`."""

import json
from pathlib import Path

import numpy as np
import pytest

from crossframe import UsageError
from crossframe.testing.array_comparison import compare_arrays, weaknesses
from crossframe.testing.limits import parse_array_limits
from crossframe.testing.values import as_values

NAN, INF = float("nan"), float("inf")


def compare(actual, expected, **limits):
    return compare_arrays(np.asarray(actual), np.asarray(expected), parse_array_limits(limits))


@pytest.mark.parametrize(
    ("actual", "expected", "limits", "checks"),
    [
        (np.float32([1]), np.float64([1]), {}, "type"),
        ("1", 1, {}, "type"),
        ([1.0], 1.0, {}, "shape"),
        (np.ones((2, 3)), np.ones((3, 2)), {}, "shape"),
        (np.ones((0, 3)), np.ones((0, 2)), {}, "shape"),
        (np.ones((0, 2)), np.ones((0, 2)), {}, ""),
        (np.zeros((0, 2)), np.zeros((1, 2)), {}, "rows"),
        ([1, 2, 0], [1, 2], {"outliers": 5}, "rows"),
        ([1, 3, 0], [1, 2], {}, "rows outliers"),
        ([1, NAN], [1.0, 2], {"tolerance": 9, "outliers": 9}, "finite"),
        ([1.0, 2], [1, NAN], {}, "finite"),
        ([INF], [-INF], {}, "finite"),
        ([INF], [NAN], {}, "finite"),
        ([INF, NAN, -0.0], [INF, NAN, 0.0], {"tolerance": 0}, ""),
        ([INF, 2], [INF, 1], {}, "outliers"),
        ([1e308], [-1e308], {"tolerance": 1e300}, "outliers"),
        ([complex(NAN, 1)], [complex(1, NAN)], {}, "finite"),
        ([3 + 4j], [0j], {"tolerance": 5}, ""),
        ([3 + 4j], [0j], {"tolerance": 4.9}, "outliers"),
        ([1000.09, 0.00009], [1000.0, 0], {}, ""),
        ([1000.11, 0], [1000.0, 0], {}, "outliers"),
        ([1000, 0.00011], [1000.0, 0], {}, "outliers"),
        ([2e-9], [1e-9], {}, "outliers"),
        (np.float16([1 + 2**-10]), np.float16([1]), {}, ""),
        (np.float32([0.102]), np.float32([0.1]), {"tolerance": 0.002}, ""),
        ([1000.6], [1000.0], {"tolerance": 0.5}, "outliers"),
        ([1010.0], [1000.0], {"tolerance": "1%"}, ""),
        ([1011.0], [1000.0], {"tolerance": "1%"}, "outliers"),
        ([2**62 + 1], [2**62], {}, "outliers"),
        (np.uint8([3]), np.uint8([5]), {"tolerance": 2}, ""),
        (np.int8([127]), np.int8([-128]), {"tolerance": 254}, "outliers"),
        ([True, False], [True, True], {}, "outliers"),
        (["cat", "a much longer name"], ["cat", "dog"], {"outliers": 1}, ""),
        ("cat ", "cat", {}, "outliers"),
        ([1, 0, 0, 0], [0] * 4, {"outliers": "25%"}, ""),
        ([1, 1, 0, 0], [0] * 4, {"outliers": "25%"}, "outliers"),
        ([1, 1], [0, 0], {"outliers": 20}, "outliers"),
    ],
)
@pytest.mark.filterwarnings("error")
def test_verdicts(actual, expected, limits, checks):
    assert [failure.check for failure in compare(actual, expected, **limits).failures] == checks.split()


def test_one_wrong_value_in_a_million_fails():
    expected = np.random.default_rng(0).random((500_000, 2), np.float32)
    actual = expected.copy()
    actual[123_456, 1] += 0.001
    assert [each.index for each in compare(actual, expected).differences] == [[123_456, 1]]


def test_the_worst_differences_come_first():
    actual = np.arange(20.0).reshape(10, 2)
    actual[2, 1] = NAN
    result = compare(actual, np.zeros((10, 2)), tolerance=1)
    assert result.measures == {"outliers": 17, "difference": 19}
    assert [each.amount for each in result.differences] == ["", *map(str, range(19, 10, -1))]
    assert str(result).endswith("worst value at [2, 1]: expected 0.0, got nan")


@pytest.mark.parametrize(
    ("value", "limits", "message"),
    [
        *((1.0, {"tolerance": bad}, "own units") for bad in ("off", INF, NAN, -1, "100%")),
        *((1.0, {"outliers": bad}, "lets every value pass") for bad in ("off", "100%")),
        (1.0, {"ssim": 0.9}, "`ssim` is for pictures"),
        (1.0, {"tolerence": 1}, "Did you mean 'tolerance'"),
        ("a", {"tolerance": 1}, "nothing for text"),
        (True, {"tolerance": 0.1}, "nothing for booleans"),
    ],
)
def test_limits_that_mean_nothing_or_cannot_fail_are_refused(value, limits, message):
    with pytest.raises(UsageError, match=message):
        compare(value, value, **limits)


@pytest.mark.parametrize(("value", "message"), [({"a": 1}, "cannot compare"), ([[1], [1, 2]], "different lengths")])
def test_what_is_no_array_is_refused(value, message):
    with pytest.raises(UsageError, match=message):
        as_values(value)


@pytest.mark.parametrize(
    ("value", "word"), [([], "no values"), ([0.4, -0.5], "blank"), ([1, INF], "NaN or Inf"), ([0.6, 0], None)]
)
def test_poor_baselines(value, word):
    found = weaknesses(np.float32(value), parse_array_limits({"tolerance": 0.5}))
    assert [word in text for text in found] == [True] * bool(word)


def test_diff_takes_what_is_no_picture_as_numbers(run):
    np.save("a.npy", [10, 20, 30])
    np.save("b.npy", np.array([10, 22, 30], ">i8"))
    assert "worst value at [1]: expected 20, got 22" in run("diff a.npy b.npy", 1).output
    assert "largest difference 2" in run("diff a.npy b.npy --tolerance 2", 0).output


def test_diff_takes_a_table_of_floats_as_a_picture_unless_told(run):
    np.save("a.npy", np.float32([[500, 600]]))
    np.save("b.npy", np.float32([[500, 601]]))
    assert "add --arrays" in run("diff a.npy b.npy", 0).output
    run("diff a.npy b.npy --arrays --tolerance 0.5", 1)


def test_diff_of_ragged_sequences(run):
    for name, rows in {"a": [1, 2, 3], "b": [1, 1, 3], "c": [1, 2]}.items():
        for index, count in enumerate(rows):
            np.save(f"{name}{index}.npy", np.ones((count, 6), "f4"))
    run("diff a%d.npy a%d.npy", 0)
    frames = json.loads(run("diff a%d.npy b%d.npy --json", 1).stdout)["tests"][0]["frames"]
    assert [frame["name"] for frame in frames if frame["status"] == "failed"] == ["1 (b1.npy)"]
    assert "a%d.npy has 3 frames, and c%d.npy has 2" in run("diff a%d.npy c%d.npy", 1).output


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("a.npy none.npy", "there is no file"),
        ("a.npy cut.npy", "damaged"),
        ("a.npy objects.npy", "not a NumPy array of numbers"),
        ("a.npy dates.npy", "datetime64"),
        ("a.npy a.png --arrays", "a.png is no .npy file"),
        ("a.npy a.npy --psnr 30", "`--psnr` is for pictures"),
        ("a.npy a.npy --metrics", "--metrics is for pictures"),
    ],
)
def test_diff_of_bad_input(run, line, message):
    np.save("a.npy", [1, 2])
    np.save("objects.npy", np.array([{}, {}]))
    np.save("dates.npy", np.zeros(2, "M8[s]"))
    Path("cut.npy").write_bytes(Path("a.npy").read_bytes()[:-1])
    assert message in run(f"diff {line}", 2).output
