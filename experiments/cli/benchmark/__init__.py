"""What `drop7 bench` measures."""
