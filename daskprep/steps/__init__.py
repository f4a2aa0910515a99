"""Steps, by family. Each learns from statistics and returns plain transforms."""
