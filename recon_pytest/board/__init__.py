"""The board: a local web page of results. The HTML scorecard shares its templates."""
