"""One render for each row of a table, or each file of a folder: `crossframe render --each`."""
