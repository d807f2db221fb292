"""Servers on loopback for the tests: mocks of four APIs, and the real llama-server."""
