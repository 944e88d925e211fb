"""The templates that draw documents. A project can override each one by name."""
