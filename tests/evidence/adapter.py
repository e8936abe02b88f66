"""The one place where these tests reach the product's evidence."""

from tagrec.domain.events import Query


def product_evidence(memory, query):
    """The candidates' tag ids; each feature's value for each candidate; and each post feature's value."""
    evidence = memory.engine.pipeline.evidence(memory.engine.context(Query(**query)), "fusion")
    features, post_features = evidence.features, evidence.post_features
    return (
        evidence.tags.tolist(),
        {name: features[name].tolist() for name in features.dtype.names},
        {name: post_features[name].item() for name in post_features.dtype.names},
    )
