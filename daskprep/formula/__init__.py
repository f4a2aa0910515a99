"""R's language of formulas and expressions, and the designs that it describes."""
