"""Models fitted elsewhere: one reader per tool, and one resolver of their names."""
