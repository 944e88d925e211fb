"""The search for segments: groups of risks, named by a few variables, in which one amount stands apart from another."""
