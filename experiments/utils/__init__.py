"""Small helpers that know nothing of experiments: text, hashes, locks and nested mappings."""
