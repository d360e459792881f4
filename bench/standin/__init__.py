"""OpenAI-compatible hosts on loopback, with fixed replies and simulated work."""
