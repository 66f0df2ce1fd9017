"""The command line: one module a command, and all terminal drawing."""
