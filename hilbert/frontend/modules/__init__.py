"""From a file or a module name to definitions whose names are all known."""
