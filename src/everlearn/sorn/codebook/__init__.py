"""What is learned: resonators, how they grow and join, and their links in time."""
