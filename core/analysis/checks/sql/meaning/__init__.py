"""Why a query that runs may still mislead. One kind of finding to a module."""
