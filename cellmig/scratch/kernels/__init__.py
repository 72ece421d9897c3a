"""The lattice model in compiled code: one run event by event, or a block of 512 runs at once."""
