import inspect
import re
from operator import attrgetter
from pathlib import Path

import daskprep as dp

PAGE = Path(__file__).parents[2] / "docs" / "api.md"


def documented_signature(function):
    shared = {"allow_parallel", "foreach"} | ({"dtype"} if inspect.isclass(function) else set())
    parameters = inspect.signature(function).parameters.values()
    bare = [p.replace(annotation=p.empty) for p in parameters if p.name not in shared]
    return str(inspect.Signature(bare))


def test_the_reference_shows_every_public_name_with_its_real_signature():
    names = {*dp.__all__, *(f"plot.{name}" for name in dp.plot.__all__)} - {"plot", "select"}
    shown = dict(re.findall(r"^\| `([\w.]+)(\(.*?\))` \|", PAGE.read_text("utf-8"), re.MULTILINE))
    assert {name: shown.get(name) for name in names} == {
        name: documented_signature(attrgetter(name)(dp)) for name in names
    }
