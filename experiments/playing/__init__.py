"""Playing many games on many cores. `pool.play` is the way in."""
