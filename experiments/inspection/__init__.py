"""What `drop7 replay`, `explain` and `play` are made of."""
