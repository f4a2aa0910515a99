"""YAML as plain data: no tags, no repeated keys, and no text taken for something else."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Any, BinaryIO, TypeVar

import yaml

T = TypeVar("T")

MAX_BYTES = 2**20
MAX_VALUES = 10**6
"""Counted with every alias written out."""

# PyYAML follows YAML 1.1, in which no is false, 010 is 8, 1:30 is 90 and 1e-3 is text.
_NOT_TEXT = {
    "null": r"~|null|Null|NULL|",
    "bool": r"true|True|TRUE|false|False|FALSE",
    "int": r"[-+]?(0|[1-9](_?[0-9])*)",
    "float": r"[-+]?([0-9]+\.[0-9]*|\.[0-9]+|[0-9]+(?=[eE]))([eE][-+]?[0-9]+)?|[-+]?\.inf|\.nan",
}


class _Loader(yaml.SafeLoader):
    yaml_implicit_resolvers = {}  # noqa: RUF012

    def compose_node(self, parent: Any, index: Any) -> Any:
        event = self.peek_event()
        if tag := getattr(event, "tag", None):
            problem = f"this file takes no tags, such as {tag!r}"
            raise yaml.MarkedYAMLError(problem=problem, problem_mark=event.start_mark)
        return super().compose_node(parent, index)

    def construct_document(self, node: yaml.Node) -> Any:
        pending = [node]
        for item in pending:
            if isinstance(item, yaml.MappingNode):
                pending.extend(part for pair in item.value for part in pair)
            elif isinstance(item, yaml.SequenceNode):
                pending.extend(item.value)
            if len(pending) > MAX_VALUES:
                raise ValueError(f"its aliases come to over {MAX_VALUES:,} values, the limit.")
        return super().construct_document(node)

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> Any:
        mapping, seen = super().construct_mapping(node, deep), set()
        for key_node, _ in node.value:
            if (key := self.construct_object(key_node)) in seen:
                problem = f"{key!r} is given twice"
                raise yaml.MarkedYAMLError(problem=problem, problem_mark=key_node.start_mark)
            seen.add(key)
        return mapping


class _Dumper(yaml.SafeDumper):
    """Quotes text that either we or a YAML 1.1 reader would take for something else."""


for _tag, _pattern in _NOT_TEXT.items():
    for _kind in (_Loader, _Dumper):
        _kind.add_implicit_resolver(f"tag:yaml.org,2002:{_tag}", re.compile(f"({_pattern})$"), None)


def _represent_list(dumper: _Dumper, items: list[Any]) -> yaml.Node:
    on_one_line = not any(isinstance(item, dict) for item in items)
    return dumper.represent_sequence("tag:yaml.org,2002:seq", items, flow_style=on_one_line)


_Dumper.add_representer(list, _represent_list)


def read(file: BinaryIO, build: Callable[[Any], T]) -> T:
    """What ``build`` makes of the data. Errors end a sentence that starts with the file's name."""
    if len(content := file.read(MAX_BYTES + 1)) > MAX_BYTES:
        raise ValueError(f"it is over {MAX_BYTES:,} bytes, the limit.")
    try:
        return build(_parse(content))
    except RecursionError:
        raise ValueError("it is nested too deeply.") from None


def _parse(content: bytes) -> Any:
    try:
        return yaml.load(content.decode(), _Loader)
    except yaml.MarkedYAMLError as error:
        line = f"line {error.problem_mark.line + 1}: " if error.problem_mark else ""
        raise ValueError(f"{line}{error.problem}.") from None
    except yaml.YAMLError as error:
        raise ValueError(str(error)) from None
    except UnicodeDecodeError:
        raise ValueError("it is not UTF-8 text. Save it as UTF-8.") from None


def dump(data: Any) -> str:
    return yaml.dump(data, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=100)
