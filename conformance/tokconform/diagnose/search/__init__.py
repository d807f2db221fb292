"""The search for edits that make the reference answer as the port does. Start at `loop.py`."""
