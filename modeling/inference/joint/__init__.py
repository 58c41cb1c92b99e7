"""One fit of any model over several kinds of trial, in which each parameter is shared or follows a formula."""
