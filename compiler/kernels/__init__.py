"""From a graph to a plan: fused loop nests, and the buffers between them."""
