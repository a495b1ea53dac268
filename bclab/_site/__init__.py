"""Building the book, and checking it against the record."""
