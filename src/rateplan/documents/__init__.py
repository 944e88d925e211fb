"""Documents: views that are free of any format, and the renderers that print them."""
