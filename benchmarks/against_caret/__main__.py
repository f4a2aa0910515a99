"""``python -m benchmarks.against_caret``"""

from __future__ import annotations

from collections import Counter

import click

from .answers import Caret
from .differences import BOTH_REFUSE, SAME, UNEXPLAINED, classify
from .formulas import formula_questions_for
from .questions import questions_for


@click.command()
@click.option("--tables", default=400, show_default=True, help="How many tables to generate.")
@click.option("--first", default=0, help="The seed of the first table.")
@click.option("--rscript", default="Rscript", show_default=True, help="R, with caret installed.")
def main(tables: int, first: int, rscript: str) -> None:
    """Compare daskprep with caret. Fails if a disagreement has no documented cause."""
    by_call: dict[str, Counter[str]] = {}
    causes: Counter[str] = Counter()
    with Caret(rscript) as caret:
        for seed in range(first, first + tables):
            for question in (*questions_for(seed), *formula_questions_for(seed)):
                found = classify(question, caret.ask)
                verdict = found[0] if found[0] in (SAME, BOTH_REFUSE, UNEXPLAINED) else "documented"
                by_call.setdefault(question.call, Counter())[verdict] += 1
                causes.update(found if verdict == "documented" else [])
                if verdict == UNEXPLAINED:
                    click.echo(f"{UNEXPLAINED}: table {seed}, {question.call} {question.options}")
    click.echo(f"caret {caret.version}, {tables} tables")
    for call, verdicts in by_call.items():
        click.echo(f"  {call:<18}" + ", ".join(f"{v} {n}" for v, n in verdicts.most_common()))
    click.echo("Causes of the documented differences (one call may have several)")
    for cause, n in causes.most_common():
        click.echo(f"{n:>6}  {cause}")
    raise SystemExit(any(UNEXPLAINED in verdicts for verdicts in by_call.values()))


if __name__ == "__main__":
    main()
