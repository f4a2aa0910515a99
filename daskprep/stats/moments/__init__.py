"""Sums and products of deviations: means, covariances and QR factors, and what they show."""
