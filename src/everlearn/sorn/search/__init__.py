"""Finding a query's neighbours: the metric, the index and the scans."""
