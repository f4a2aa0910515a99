"""The estimators, a file for each family."""
