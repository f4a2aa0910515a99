"""What every layer uses: wording, limits, checks on options, and the classes that save."""
