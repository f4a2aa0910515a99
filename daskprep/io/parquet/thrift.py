"""Enough of Thrift's compact protocol to read the header of a Parquet page."""

from __future__ import annotations

from typing import Any

_TRUE, _FALSE, _BYTE, _DOUBLE, _BINARY, _STRUCT = 1, 2, 3, 7, 8, 12
_INTEGERS = (4, 5, 6)


def read_struct(content: bytes, at: int = 0) -> tuple[dict[int, Any], int]:
    """Its integers and structs by field number, and where it ends. ``IndexError`` if cut short."""
    fields: dict[int, Any] = {}
    number = 0
    while content[at]:
        step, kind, at = content[at] >> 4, content[at] & 15, at + 1
        number, at = (number + step, at) if step else _signed(content, at)
        if kind in _INTEGERS:
            fields[number], at = _signed(content, at)
        elif kind == _STRUCT:
            fields[number], at = read_struct(content, at)
        elif kind == _BINARY:
            at = sum(_unsigned(content, at))
        else:
            at += {_TRUE: 0, _FALSE: 0, _BYTE: 1, _DOUBLE: 8}[kind]
    return fields, at + 1


def _unsigned(content: bytes, at: int) -> tuple[int, int]:
    value = 0
    for length in range(10):
        value |= (content[at + length] & 127) << 7 * length
        if content[at + length] < 128:
            return value, at + length + 1
    raise ValueError("a number that does not end")


def _signed(content: bytes, at: int) -> tuple[int, int]:
    value, at = _unsigned(content, at)
    return (value >> 1) ^ -(value & 1), at
