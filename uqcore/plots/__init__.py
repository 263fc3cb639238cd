"""Numbers → Plotly figures. Nothing here computes a metric of its own."""
