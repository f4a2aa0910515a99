"""How a command ends when something goes wrong: one message, in the command line's terms."""

from __future__ import annotations

import logging
import re
import signal
import sys
import threading
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, nullcontext

import click

from daskprep.support.wording import plain

INTERRUPTED = 128 + signal.SIGINT


@contextmanager
def tidy_ending(ctx: click.Context) -> Iterator[None]:
    """Make a command's failures and warnings plain messages that name its flags."""
    try:
        debug = ctx.find_root().params.get("debug")
        with _interruptible(), nullcontext() if debug else _plain_messages(ctx):
            yield
    except KeyboardInterrupt:
        click.echo("\nInterrupted.", err=True)
        ctx.exit(INTERRUPTED)


def reworded_usage(error: click.UsageError, ctx: click.Context) -> click.UsageError:
    message = error.format_message()
    if "unexpected extra argument" in message:
        message += "\nFor many files, give their folder, or a pattern in quotes."
    return click.UsageError(printable(message), ctx)


def printable(text: object) -> str:
    """Lines that cannot drive a terminal."""
    return "\n".join(map(plain, str(text).split("\n")))


@contextmanager
def _interruptible() -> Iterator[None]:
    """Ctrl-C and a kill both raise KeyboardInterrupt, so that the work cleans up after itself."""
    report = sys.unraisablehook

    def try_again(lost: sys.UnraisableHookArgs) -> None:
        # Python prints and drops an interrupt that lands in a finalizer or a callback from C.
        if lost.exc_type is KeyboardInterrupt:
            threading.Timer(0.05, signal.raise_signal, [signal.SIGTERM]).start()
        else:
            report(lost)

    with ExitStack() as restore:
        for number in (signal.SIGINT, signal.SIGTERM):
            if signal.getsignal(number) is not signal.SIG_IGN:
                handler = signal.signal(number, signal.default_int_handler)
                restore.callback(signal.signal, number, handler)
        restore.callback(setattr, sys, "unraisablehook", report)
        sys.unraisablehook = try_again
        yield


@contextmanager
def _plain_messages(ctx: click.Context) -> Iterator[None]:
    """Warnings as single lines, an error as one message, and no logged tracebacks."""
    logging.disable(logging.ERROR)
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: click.echo(
                f"Warning: {_with_flags(str(message), ctx)}", err=True
            )
            yield
    except (click.ClickException, click.exceptions.Exit, BrokenPipeError):
        raise
    except Exception as error:
        raise click.ClickException(_with_flags(_explain(error), ctx)) from None
    finally:
        logging.disable(logging.NOTSET)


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
