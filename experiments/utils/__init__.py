"""Small tools that know nothing of Drop7: files, locks, text and nested data."""
