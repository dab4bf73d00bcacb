"""Sample data: the generated demo shop, and the loader of the published Northwind files."""
