"""Run ``benchmarks.peers``, then ``benchmarks.doors``."""

import sys

from benchmarks import doors, peers

sys.exit(max(peers.main(), doors.main()))
