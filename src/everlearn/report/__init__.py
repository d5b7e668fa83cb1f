"""HTML reports: single files that load nothing from elsewhere."""
