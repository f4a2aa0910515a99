"""What the ``daskprep`` command accepts. What it then does is in ``daskprep.cli``.

Importing anything from ``daskprep`` loads Dask, pandas and scikit-learn, which takes seconds.
This package needs only click, so that ``--help`` and ``--version`` answer at once.
"""

import signal


def main() -> None:
    # Before and after a command's work there is nothing to clean up, so Ctrl-C may end the
    # process at once, with no traceback.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    from _daskprep_command import declarations

    declarations.main()
