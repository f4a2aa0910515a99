"""One read of a source that serves many statistics."""
