"""The plan checks: what a chief actuary would question, one kind to a file. `flags.py` lists them."""
