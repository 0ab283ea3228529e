"""Tables, JSON, figures and the HTML page."""
