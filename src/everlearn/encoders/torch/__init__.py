"""Any other encoder, and all that runs on a GPU."""
