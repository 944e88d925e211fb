"""engine.xlsx: flat tables, test risks and a live rater, written and read back."""
