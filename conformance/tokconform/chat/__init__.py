"""Conversations, and the process in which chat templates are rendered.

A template is a stranger's program. `targets.sandbox` starts `host`, and nothing else runs one.
"""
