"""What a plan is, and how it rates. Everything here is immutable, and the other packages build on it."""
