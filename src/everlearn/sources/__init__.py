"""Files in, batches out. Nothing here holds more than a batch of samples in memory."""
