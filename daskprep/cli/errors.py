"""How a command ends when something goes wrong: one message, in the command line's terms."""

from __future__ import annotations

import logging
import re
import signal
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import click

from daskprep.support.wording import plain

INTERRUPTED = 128 + signal.SIGINT


class Command(click.Command):
    """A command whose failures and warnings are plain messages that name its flags."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        try:
            return super().parse_args(ctx, args)
        except click.UsageError as error:
            message = error.format_message()
            if "unexpected extra argument" in message:
                message += "\nFor many files, give their folder, or a pattern in quotes."
            raise click.UsageError(printable(message), ctx) from None

    def invoke(self, ctx: click.Context) -> Any:
        if ctx.find_root().params.get("debug"):
            return super().invoke(ctx)
        try:
            with _tidy_session(ctx):
                return super().invoke(ctx)
        except (click.ClickException, BrokenPipeError):
            raise
        except KeyboardInterrupt:
            click.echo("\nInterrupted.", err=True)
            ctx.exit(INTERRUPTED)
        except Exception as error:
            raise click.ClickException(_with_flags(_explain(error), ctx)) from None


class Group(click.Group):
    command_class = Command
    group_class = type


def printable(text: object) -> str:
    """Lines that cannot drive a terminal."""
    return "\n".join(map(plain, str(text).split("\n")))


@contextmanager
def _tidy_session(ctx: click.Context) -> Iterator[None]:
    """Warnings as single lines, no logged tracebacks, and a kill that cleans up as Ctrl-C does."""
    handler = signal.signal(signal.SIGTERM, signal.default_int_handler)
    logging.disable(logging.ERROR)
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: click.echo(
                f"Warning: {_with_flags(str(message), ctx)}", err=True
            )
            yield
    finally:
        logging.disable(logging.NOTSET)
        signal.signal(signal.SIGTERM, handler)


def _explain(error: Exception) -> str:
    if isinstance(error, OSError) and error.strerror and error.filename:
        return f"{error.filename}: {error.strerror}."
    if isinstance(error, ValueError | OSError | ImportError):
        return str(error)
    from distributed import KilledWorker

    if isinstance(error, MemoryError | KilledWorker):
        return (
            "A task ran out of memory, or its workers kept dying, which usually means the same. "
            "Give each worker more memory, or fewer threads."
        )
    return f"{type(error).__name__}: {error}\nFor the traceback, run: daskprep --debug ..."


def _with_flags(message: str, ctx: click.Context) -> str:
    """Reword the library's ``overwrite=True`` as ``--overwrite``, and so on."""
    message = re.sub(r"dtype=\{[^}]*CategoricalDtype[^}]*\}, or ", "", message)
    message = re.sub(r"\bdtype=\{(.+?): (.+?)\}", r"--type \1=\2", message)
    for option in ctx.command.params:
        if isinstance(option, click.Option):
            message = _with_flag(message, option)
            if ctx.params.get(option.name or "") is not None:
                message = re.sub(rf"^{option.name}(?= must | cannot )", option.opts[0], message)
    return printable(message)


def _with_flag(message: str, option: click.Option) -> str:
    keyword, flag = rf"(?<= ){option.name}=", option.opts[0]
    if option.is_flag:
        for value, spelling in zip(("True", "False"), [flag, *option.secondary_opts], strict=False):
            message = re.sub(keyword + value, spelling, message)
        return message
    message = re.sub(keyword + r"\[\.\.\.\]", flag, message)
    message = re.sub(keyword + r"\[(.*?)\]", lambda m: f"{flag} {m[1].replace(', ', ',')}", message)
    return re.sub(keyword + r"(?=\S)", f"{flag} ", message)
