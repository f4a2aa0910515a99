"""``remember``: keeping what scans found, so that nothing is read twice."""
