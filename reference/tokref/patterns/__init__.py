"""Split patterns: their dialects, the known families, and matching at a pinned Unicode version."""
