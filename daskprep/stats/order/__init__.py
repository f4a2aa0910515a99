"""Statistics of sorted values: extremes, quantiles and bins."""
