"""A Cypher query read into its nodes, relationships, comparisons and stages."""
