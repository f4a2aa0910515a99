"""daskprep against real caret, on generated tables."""
