"""One module for each workload; its docstring gives the method."""
