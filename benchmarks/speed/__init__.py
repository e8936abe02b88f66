"""Times each feature through each way of calling it, beside its rival in the same run."""
