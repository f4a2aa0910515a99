"""The recipe that a report's findings call for."""
