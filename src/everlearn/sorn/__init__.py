"""The resonator network. It knows arrays only: no files, no torch, no command line."""
