"""Data frames that defend a plan: each table against the data, validation, and suggestions."""
