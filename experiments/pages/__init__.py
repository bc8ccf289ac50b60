"""Self-contained HTML pages: no network, and no build step."""
