"""A frozen encoder's features in place of its inputs, so that it runs once and the files need not stay in memory."""

from collections.abc import Iterable, Iterator

from uqcore.data.examples import Examples, in_batches
from uqcore.methods.network import FEATURES, Network


def embedded(network: Network, parts: Iterable[Examples]) -> Iterator[Examples]:
    return (Examples({FEATURES: network.embed(batch.inputs)}, batch.rows) for batch in in_batches(parts))
