"""The spec: reading it, checking it, and turning its parts into variables, tables and steps."""
