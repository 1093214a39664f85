"""Each machine's past, and the causal transforms that every analysis shares."""
