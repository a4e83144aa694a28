"""Find sets of pictures, score methods on them with references or without, and report."""
