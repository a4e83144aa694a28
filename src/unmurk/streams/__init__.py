"""Clips that pass only once: from pipes, network streams and cameras, and to pipes, streams, segments or frames."""
