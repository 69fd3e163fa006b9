"""Training a model that finds events in a stream."""
