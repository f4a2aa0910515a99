"""caret's ``preProcess`` and its methods."""
