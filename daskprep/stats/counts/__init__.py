"""Statistics of how often values occur."""
