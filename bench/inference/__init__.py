"""Measures the embedded engine beside Ollama and llama.cpp's server, on the same GGUF files.

The engines run one at a time, with the same prompts, template, sampling, slots and threads. A
figure is the tokens generated, by the engine's own count, over the time from the first request to
the last reply. So it includes reading the prompts, but not loading the model.
"""

import os

SLOTS = 8
TEMPERATURE = 0.7
TOP_P = 0.9
# `taskset` narrows this for all the engines alike.
THREADS = len(os.sched_getaffinity(0))
