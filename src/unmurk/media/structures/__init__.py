"""The structures around the compressed pixels, where several formats share one."""
