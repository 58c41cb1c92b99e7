"""Reports: one offline page, with its tables and figures as files of their own."""
