"""What one file may hold and cost. docs/file-formats.md states these."""

MB = 1024 * 1024

MAX_BYTES = 20 * MB
