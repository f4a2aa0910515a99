"""The suggested recipe against skrub, on real tables."""
