"""Questions about a table that change nothing in it."""
