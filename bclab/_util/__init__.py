"""Private helpers: errors, parameter checks, paths, the cache and the parallel loop."""
