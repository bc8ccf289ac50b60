"""One game at a time, wave by wave, for people to watch. The engine gives only a move's result."""
