import ast
from pathlib import Path

import pytest

import daskprep

PACKAGE = Path(daskprep.__file__).parent
LAYERS = [
    {"support"},
    {"kernels"},
    {"table"},
    {"stats"},
    {"core"},
    {"engine"},
    {"formula", "io", "checking"},
    {"estimators", "diagnostics", "resampling", "remembering", "clusters"},
    {"extend", "recipe_file", "select"},
    {"reporting"},
    {"plot", "accessor"},
    {"__init__"},
    {"cli"},
    {"__main__"},
]
HEIGHT = {name: height for height, layer in enumerate(LAYERS) for name in layer}
ENGINE = ["runtime", "frames", "sources", "scans", "folds", "outputs"]


def nodes_of(part):
    files = [*PACKAGE.glob(f"{part}.py"), *PACKAGE.glob(f"{part}/**/*.py")]
    return [node for file in files for node in ast.walk(ast.parse(file.read_bytes()))]


def imports_of(part):
    """Dotted names, those inside functions included."""
    for node in nodes_of(part):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def test_every_part_of_the_package_has_a_layer():
    parts = {Path(file.relative_to(PACKAGE).parts[0]).stem for file in PACKAGE.rglob("*.py")}
    assert parts == set(HEIGHT)


@pytest.mark.parametrize("part", sorted(HEIGHT))
def test_imports_point_one_way(part):
    paths = [[*name.split("."), "__init__"] for name in imports_of(part)]
    used = {path[1] for path in paths if path[0] == "daskprep"} - {part}
    assert {name for name in used if HEIGHT[name] >= HEIGHT[part]} == set()


def test_every_part_of_the_engine_has_a_layer():
    engine = PACKAGE / "engine"
    parts = {file.relative_to(engine).parts[0] for file in engine.rglob("*.py")}
    assert parts == {"__init__.py", *ENGINE}


@pytest.mark.parametrize("part", ENGINE)
def test_imports_point_one_way_within_the_engine(part):
    names = (name for name in imports_of(f"engine/{part}") if name.startswith("daskprep.engine."))
    assert {name.split(".")[2] for name in names} <= set(ENGINE[: ENGINE.index(part) + 1])


@pytest.mark.parametrize("part", ["kernels", "table", "stats", "core", "formula"])
def test_statistics_and_steps_know_nothing_of_dask(part):
    assert {name.split(".")[0] for name in imports_of(part)} & {"dask", "distributed"} == set()


@pytest.mark.parametrize("part", sorted(set(HEIGHT) - {"engine"}))
def test_only_the_engine_computes(part):
    called = {getattr(n.func, "attr", None) for n in nodes_of(part) if isinstance(n, ast.Call)}
    assert called & {"compute", "persist"} == set()
