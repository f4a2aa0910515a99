"""Statistics of whole rows: samples, strata and draws."""
