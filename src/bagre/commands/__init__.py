"""One module per subcommand: `parse` reads its flags, and `run` does the work and prints the results."""
