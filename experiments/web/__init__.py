"""The game in a browser: the server behind `drop7 play --web`."""
