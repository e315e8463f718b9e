"""From a task and a network to the block cumulants of the kernel."""
