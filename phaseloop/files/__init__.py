"""Pictures, depth maps, video, look-up tables and reports: everything read from or put on disk."""
