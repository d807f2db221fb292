"""Stage 4: turn a piece into tokens."""
