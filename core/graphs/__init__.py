"""Graph servers reached over Bolt, the embedded one among them."""
