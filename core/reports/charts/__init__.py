"""The picture that a result's shape calls for. Every value in it is a cell of the result."""

from core.reports.charts.choice import chart_for
from core.reports.charts.networks import network_for

__all__ = ["chart_for", "network_for"]
