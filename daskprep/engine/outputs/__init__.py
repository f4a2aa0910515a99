"""Results other than a table like the input."""
