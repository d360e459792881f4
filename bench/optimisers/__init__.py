"""Sets `swarm tune` beside DSPy's optimisers, with one model on one Ollama server.

Both see the same training table and none of the test rows. `swarm eval` scores the answers of
both, and the calls of both are counted in Ollama's log. DSPy's optimisers take no budget, so they
run first, and swarm is held to the calls that the best of them made.
"""
