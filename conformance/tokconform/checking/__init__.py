"""A check from start to end: its options, the runs that it is made of, and writing them down.

A package named `check` would hide the public function of that name.
"""
