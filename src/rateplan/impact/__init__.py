"""What a plan does to a book, and how it differs from the current plan."""
