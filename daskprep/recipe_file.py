"""Recipes as YAML. See docs/recipes.md."""

from __future__ import annotations

import inspect
from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np

from daskprep.estimators.base import Estimator
from daskprep.estimators.recipe import Recipe
from daskprep.io import strict_yaml
from daskprep.io.files import Path, locate
from daskprep.support.saveable import Saveable
from daskprep.support.wording import plain, quoted, suggestion
from daskprep.table.selectors import Selector, is_spelled_selector, parse_selector


def read_recipe(path: Path) -> Recipe:
    """An unfitted ``Recipe`` from a YAML file. Nothing in the file is run as code.

    The file lists ``steps``, each the name of an estimator with its options.
    """
    filesystem, source = locate(path)
    if not filesystem.isfile(source):
        raise FileNotFoundError(f"There is no recipe file at {plain(path)}.")
    with filesystem.open(source) as file:
        try:
            return strict_yaml.read(file, partial(_build, Recipe))
        except ValueError as error:
            raise ValueError(f"Cannot read the recipe {plain(path)}: {plain(str(error))}") from None


def _estimators() -> dict[str, type[Estimator]]:
    return {
        name: kind
        for name, kind in sorted(Saveable.known.items())
        if issubclass(kind, Estimator) and kind is not Estimator and not name.startswith("_")
    }


def _build(kind: type[Estimator], given: Any) -> Any:
    """``given`` holds the options by name, or is the value of the first one."""
    known, name = inspect.signature(kind).parameters, kind.__name__
    if isinstance(given, dict):
        options = dict(given)
    else:
        options = {} if given is None else {next(iter(known), ""): given}
    for key, value in options.items():
        if key not in known:
            raise ValueError(f"{name} has no option {key!r}. {suggestion(key, known, 'Options')}")
        # Any text would pass for true, "no" included.
        if isinstance(known[key].default, bool) and not isinstance(value, bool):
            raise ValueError(f"{key} must be true or false, not {value!r}.")
    required = [key for key, option in known.items() if option.default is option.empty]
    if absent := [key for key in required if key not in options]:
        raise ValueError(f"{name} needs {quoted(absent)}.")
    if kind is Recipe:
        if not isinstance(options["steps"], list) or not options["steps"]:
            raise ValueError("steps must be a list, with lines such as '- PreProcess: [nzv]'.")
        options["steps"] = [_step(i, entry) for i, entry in enumerate(options["steps"], 1)]
    return kind(**{key: _with_selectors(value) for key, value in options.items()})


def _with_selectors(value: Any) -> Any:
    if isinstance(value, list):
        return [_with_selectors(item) for item in value]
    if isinstance(value, dict):
        return {key: _with_selectors(item) for key, item in value.items()}
    return parse_selector(value) if is_spelled_selector(value) else value


def _step(number: int, entry: Any) -> Any:
    if isinstance(entry, list) and len(entry) == 2 and isinstance(entry[0], str):
        return entry[0], None if entry[1] is None else _step(number, entry[1])
    if entry == "passthrough":
        return entry
    entry = {entry: None} if isinstance(entry, str) else entry
    if not isinstance(entry, dict) or len(entry) != 1:
        raise ValueError(
            f"step {number} must be one name, with its options indented further than the name."
        )
    [(name, given)], kinds = entry.items(), _estimators()
    try:
        if name not in kinds:
            raise ValueError(f"there is no step {name!r}. {suggestion(name, kinds, 'Steps')}")
        return _build(kinds[name], given)
    except ValueError as error:
        raise ValueError(f"step {number}: {error}") from None


def recipe_yaml(recipe: Estimator) -> str:
    """The text that ``read_recipe`` reads: the steps, and those options that are not defaults.

    Examples
    --------
    >>> print(recipe_yaml(dp.Recipe([dp.PreProcess(["nzv", "corr"], cutoff=0.8)])))
    steps:
    - PreProcess:
        method: [nzv, corr]
        cutoff: 0.8
    """
    return strict_yaml.dump(_options(recipe if isinstance(recipe, Recipe) else Recipe([recipe])))


def _options(estimator: Estimator) -> dict[str, Any]:
    options = {}
    for key, option in inspect.signature(type(estimator)).parameters.items():
        where = f"{estimator.title}.{key}"
        value = _as_data(getattr(estimator, key), where)
        if option.default is option.empty or value != _as_data(option.default, where):
            options[key] = value
    return options


def _as_data(value: Any, where: str) -> Any:
    match value:
        case np.dtype() | type() if value in (np.float32, np.float64, float):
            return np.dtype(value).name
        case _ if hasattr(value, "tolist") and not callable(value):
            return _as_data(value.tolist(), where)
        case None | bool() | int() | float() | str():
            return value
        case list() | tuple() | range():
            return [_as_data(item, where) for item in value]
        case set() | frozenset():
            return _as_data(sorted(value, key=str), where)
        case Mapping():
            return {_as_data(k, where): _as_data(v, f"{where}[{k!r}]") for k, v in value.items()}
        case Selector():
            return repr(value)
        case Estimator():
            return {value.saved_name(): _options(value)}
    raise ValueError(f"Cannot write {where}: a recipe file holds data, not {value!r}.")
