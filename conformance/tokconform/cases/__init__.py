"""Case sources: built-in corpora, files, and Hypothesis strategies."""
