"""review.xlsx: written for underwriters, and read back as their selections."""
