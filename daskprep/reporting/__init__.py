"""Every diagnostic at once: summarised as plain data, then rendered."""

from daskprep.reporting.overview import Report, report

__all__ = ["Report", "report"]
