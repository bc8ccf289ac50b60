"""D7P, the field's text protocol for engines."""
