"""Relations that a graph probably lacks, each with its evidence."""
