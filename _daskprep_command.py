"""Starts the ``daskprep`` command. Outside the package, so as to run before its slow import."""

import signal


def main() -> None:
    # There is nothing to clean up yet, so Ctrl-C may end the process at once, with no traceback.
    handler = signal.signal(signal.SIGINT, signal.SIG_DFL)
    from daskprep import cli

    signal.signal(signal.SIGINT, handler)
    cli.main()
