"""Each fault raises if the server fails it, and else returns what it measured."""
