"""Run ``benchmarks.peers``, then ``benchmarks.interfaces``."""

import sys

from benchmarks import interfaces, peers

sys.exit(max(peers.main(), interfaces.main()))
