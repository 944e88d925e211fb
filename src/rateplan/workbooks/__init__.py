"""The Excel files that go out and come back: the engine workbook and the review."""
