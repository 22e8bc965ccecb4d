"""What the Snakefile needs to declare its jobs. Nothing here computes a result."""
