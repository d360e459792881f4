"""Measures swarm and LangGraph side by side, and checks every run that it measures."""

from pathlib import Path

BENCH = Path(__file__).resolve().parent.parent


class WrongRun(Exception):
    """A run failed, made other calls than it should have, or gave other results."""
