# Describes part of the shared warehouse. Its models are only parsed, and never run.
name: warehouse
profile: jaffle_shop
models:
  warehouse:
    +schema: marts
