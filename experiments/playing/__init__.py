"""Playing many games on many cores. `pool.play` is the way in, with a local or a cluster's crew."""
