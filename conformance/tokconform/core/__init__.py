"""The values that every layer shares: cases, answers and operations."""
