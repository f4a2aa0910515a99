"""``python -m daskprep``."""

from daskprep.cli import main

if __name__ == "__main__":
    main(prog_name="daskprep")
