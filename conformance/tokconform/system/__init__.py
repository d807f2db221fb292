"""What any program needs of its machine: files, signals and a way to show progress."""
