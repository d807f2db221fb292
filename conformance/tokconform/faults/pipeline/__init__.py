"""Spaces of edits that can strike any stage: settings, order, limits, loops and state."""
