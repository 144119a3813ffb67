"""The theorems applied to a network, from the printed bound down to the sampled one."""
