"""A running inference server as a target: `apis` says what to send, `client` sends it."""
