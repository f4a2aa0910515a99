"""Keeping text from running as a formula when a spreadsheet opens it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import pyarrow.compute as pc

# Text that has apostrophes before such a start gets one more, so that the step can be undone.
_RISKY = r"'*(?:\s*[=+\-@\x{FF1D}\x{FF0B}\x{FF0D}\x{FF20}]|[\t\r\n])"
# A number or a phone number names no function, cell or program.
_HARMLESS = r"^[+\-][ .(]*[0-9][0-9 .,()/\-]*$"


def disarm(text: Any) -> Any:
    disarmed = pc.replace_substring_regex(text, f"^({_RISKY})", r"'\1")
    return pc.if_else(pc.match_substring_regex(text, _HARMLESS), text, disarmed)


def are_disarmed(lines: Sequence[str]) -> bool:
    """Whether some lines of CSV have a quoted cell that ``disarm`` changed."""
    return bool(pc.match_substring_regex(lines, f"\"'{_RISKY}").true_count)


def restore(text: Any) -> Any:
    if not pc.any(pc.starts_with(text, "'")).as_py():
        return text
    return pc.replace_substring_regex(text, f"^'({_RISKY})", r"\1")
