"""The LangGraph graph."""
