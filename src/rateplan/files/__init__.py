"""Tables and text as people save them, and outputs that are never half written."""
