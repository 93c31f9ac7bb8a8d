"""Times each feature at many sizes and through each interface, for docs/performance.md."""
