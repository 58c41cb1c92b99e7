"""What every model shares: Parameter, Dataset, Model, the catalogue, and running jobs."""
