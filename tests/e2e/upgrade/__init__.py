"""What release 0.1.0 stored, and how it was recorded."""
