"""Reading tables, putting rows in time order, and public data sets."""
