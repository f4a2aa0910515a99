"""Each command's arguments and help. ``daskprep.cli.commands`` has its work, by the same name."""

from __future__ import annotations

import click

from _daskprep_command import flags
from _daskprep_command.loading import library


class Command(click.Command):
    """A command that loads the library only once its arguments are understood."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        try:
            return super().parse_args(ctx, args)
        except click.UsageError as error:
            from daskprep.cli.errors import reworded_usage

            raise reworded_usage(error, ctx) from None

    def invoke(self, ctx: click.Context) -> None:
        commands = library()
        from daskprep.cli import errors

        assert self.callback is not None
        with errors.tidy_ending(ctx):
            ctx.invoke(getattr(commands, self.callback.__name__), **ctx.params)


class Group(click.Group):
    command_class = Command
    group_class = type


@click.group(cls=Group, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="daskprep", message="%(package)s %(version)s")
@click.option("--debug", is_flag=True, help="Show tracebacks and Dask's logs.")
def main(debug: bool) -> None:
    """R caret's preprocessing, for tables larger than memory.

    INPUT is Parquet, CSV or TSV: a file, a folder, a URL, or a pattern in quotes.
    """


@main.command()
def demo() -> None:
    """Run the whole job on a generated table."""


@main.command()
@click.argument("source", metavar="INPUT")
@flags.outcome_flag
@flags.id_flag
@click.option(
    "--model",
    type=click.Choice(["linear", "trees"]),
    default="linear",
    help="What the suggested recipe is for. The default is linear.",
)
@click.option("--html", metavar="FILE", help="Also write the report as one HTML file.")
@flags.overwrite_flag
@flags.FILTERS
@flags.PARALLEL
@flags.READING
@flags.CLUSTER
def report() -> None:
    """Describe INPUT's columns, and suggest a recipe."""


@main.command()
@click.argument("source", metavar="INPUT")
@click.argument("train")
@click.argument("test")
@click.option("--y", metavar="COLUMN", help="The outcome, which both sides get a fair share of.")
@click.option(
    "--p",
    type=click.FloatRange(0, 1, min_open=True, max_open=True),
    metavar="SHARE",
    help=f"The share of the rows for TRAIN.  [default: {flags.TRAIN_SHARE}]",
)
@click.option(
    "--group-by",
    metavar="COLUMN",
    multiple=True,
    help="Keep rows with the same value on one side. May be repeated.",
)
@click.option("--random-state", type=int, help="The seed of the draw.  [default: 0]")
@click.option("--time", metavar="COLUMN", help="Split by this date or number, not at random.")
@click.option("--at", metavar="VALUE", help="Where TEST starts in --time, such as 2024-07-01.")
@flags.id_flag
@flags.overwrite_flag
@flags.READING
@flags.CLUSTER
def split() -> None:
    """Divide INPUT's rows between TRAIN and TEST.

    Each is a Parquet folder, or a .csv file. Both are written, or neither.

    \b
    daskprep split sales/ train/ test/ --y price --group-by customer
    daskprep split sales/ train/ test/ --time day --at 2024-07-01
    """


@main.command()
@click.argument("source", metavar="INPUT")
@flags.method_flag
@click.option("--recipe", metavar="RECIPE.yaml", help="Steps from a file, instead of --method.")
@flags.outcome_flag
@flags.id_flag
@click.option("--save", metavar="MODEL", help="The model file to write.")
@flags.overwrite_flag
@click.option("--explain", is_flag=True, help="Show the planned scans, and fit nothing.")
@click.option(
    "--remember", metavar="FOLDER", help="Keep statistics here, for the next fit to reuse."
)
@click.option(
    "--expect/--no-expect",
    default=True,
    help="Also learn what check compares new data with.  [default: expect]",
)
@flags.FILTERS
@flags.METHODS
@flags.DTYPE
@flags.PARALLEL
@flags.READING
@flags.CLUSTER
def fit() -> None:
    """Learn from INPUT, and save the model.

    \b
    daskprep fit train/ --method nzv,corr,center,scale --y price --save model.prep
    """


@main.command()
@click.argument("model")
@click.argument("source", metavar="INPUT")
@click.option("--json", "as_json", is_flag=True, help="Print the findings as JSON.")
@click.option("--html", metavar="FILE", help="Also draw them, in one HTML file.")
@flags.overwrite_flag
@flags.LIMITS
@flags.PARALLEL
@flags.READING
@flags.CLUSTER
def check() -> None:
    """Compare INPUT with the data that MODEL was fitted on.

    The exit status is 3 if there are problems.
    """


@main.command()
@click.argument("model")
@click.argument("source", metavar="INPUT")
@click.argument("output")
@click.option(
    "--strict", is_flag=True, help="Check INPUT too. On problems write nothing, and exit with 3."
)
@flags.LIMITS
@flags.overwrite_flag
@flags.READING
@flags.CLUSTER
def apply() -> None:
    """Transform INPUT with MODEL, and write OUTPUT.

    OUTPUT is a Parquet folder, or a .csv file. It appears whole or not at all.
    """


@main.command()
@click.argument("model")
@click.option("--details", is_flag=True, help="Also list every column, with its fitted figures.")
def show() -> None:
    """Print what MODEL learned."""


@main.group()
def cluster() -> None:
    """Work with cluster configs."""


@cluster.command("check")
@click.argument("config", metavar="CONFIG.yaml")
def cluster_check() -> None:
    """Validate a config without starting or contacting anything."""
