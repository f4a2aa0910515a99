import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import daskprep as dp
from daskprep.recipe_file import read_recipe, recipe_yaml


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("recipes") / "recipe.yaml"

    def read(text):
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return read_recipe(path)

    return read


def test_a_recipe_file_fits_like_the_recipe_it_spells(read):
    cars = pd.DataFrame({"age": [1, 2, 4], "doors": [4, 4, 4]})
    text = """
    steps:
      - PreProcess: zv
      - PreProcess
      - Recipe:
          - PreProcess: {method: [range], range_bounds: [-1, 1]}
    dtype: float32
    """
    steps = [dp.PreProcess("zv"), dp.PreProcess(), dp.PreProcess("range", range_bounds=(-1, 1))]
    expected = dp.Recipe(steps, dtype="float32").fit_transform(cars)
    pd.testing.assert_frame_equal(read(text).fit_transform(cars), expected)


def test_names_stay_text_and_exponents_are_numbers(read):
    text = "- PreProcess: {method: {center: [no, on, 007, 1:30, 2020-01-01, 3]}, fudge: 1e-3}"
    step = read("\ufeff" + text)[0]
    assert step.method == {"center": ["no", "on", "007", "1:30", "2020-01-01", 3]}
    assert step.fudge == 0.001


def test_an_alias_repeats_a_list_of_columns(read):
    step = read("- PreProcess: {method: {center: &both [a, b], scale: *both}}")[0]
    assert step.method == {"center": ["a", "b"], "scale": ["a", "b"]}


BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{i + 1}: &a{i + 1} [*a{i}, *a{i}]\n" for i in range(60))
MISTAKES = {
    "step 2: there is no step 'Preproces'. Did you mean 'PreProcess'": "[PreProcess, Preproces]",
    "no option 'cutof'. Did you mean 'cutoff'": "- PreProcess: {cutof: 0.5}",
    "no option 'step'. Did you mean 'steps'": "step: [PreProcess]",
    "na_remove must be true or false, not 'no'": "- PreProcess: {na_remove: no}",
    "line 3: 'k' is given twice": "- PreProcess:\n    k: 1\n    k: 2",
    "indented further": "- PreProcess:\n  k: 1",
    "needs 'steps'": "",
    "steps must be a list": "steps: []",
    "line 2": "steps: [\n",
    "takes no tags": "- !!python/object/apply:print [hello]",
    "aliases come to over": BOMB,
    "aliases come to": "&loop [*loop]",
    "nested too deeply": "- " * 2000,
    "bytes, the limit": "#" * 2**21,
    "not UTF-8": "- Drop: [größe]".encode("latin-1"),
}


@pytest.mark.parametrize("message", MISTAKES)
def test_a_mistake_names_the_file_and_the_cause(read, message):
    with pytest.raises(ValueError, match=f"recipe.yaml: .*{message}"):
        read(MISTAKES[message])


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(FileNotFoundError, match=r"no recipe file at .*absent\.yaml"):
        read_recipe(tmp_path / "absent.yaml")


@given(st.lists(st.text() | st.sampled_from(["no", "1e3", "007", "~", "1_0"]) | st.integers()))
def test_any_column_names_survive_writing_and_reading(read, names):
    step = dp.PreProcess({"center": names}, fudge=np.float64(1e-20), dtype=np.float32)
    again = read(recipe_yaml(step))[0]
    assert (again.method, again.fudge, again.dtype) == ({"center": names}, 1e-20, "float32")


def test_a_callable_cannot_be_written():
    with pytest.raises(ValueError, match=r"Cannot write PreProcess\.method"):
        recipe_yaml(dp.PreProcess(len))


def test_every_feature_step_survives_writing_and_reading(read):
    steps = [
        dp.DateParts(["on"], parts=["month"]),
        dp.TextFeatures("note", chars="$#:", words=["no", "1e3"], top_terms=5, ngrams=[1, 2]),
        dp.PoolRare(min_share=1e-5, other="null"),
        dp.FillLevels(),
        dp.FlagMissing("x", foreach=True),
        dp.Drop(2020),
    ]
    again = read(recipe_yaml(dp.Recipe(steps))).steps
    assert [(type(s), s.get_params()) for s in again] == [(type(s), s.get_params()) for s in steps]


def test_a_skipped_step_and_a_set_of_columns_survive_writing_and_reading(read):
    again = read(recipe_yaml(dp.Recipe([("off", None), dp.Drop({"b", "a"})])))
    assert (again["off"], again["drop"].columns) == (None, ["a", "b"])
