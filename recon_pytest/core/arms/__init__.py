"""Each way to answer a packet. An arm sees the packet, and never the key."""
