"""The team's documents as a graph, and the specialists' work on it and on sources."""
