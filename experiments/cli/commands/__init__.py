"""A module for each command, with `main(argv) -> int`. They import lazily, to keep --help quick."""
