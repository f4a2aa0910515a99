"""Any table as a ``Source``, and where its rows stand."""
