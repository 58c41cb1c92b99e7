"""One reader for each file format. Each gives a `Table` of text cells."""
