"""The command line: `main` parses, and each other file does the work of a command."""
