"""Charts as inline SVG, drawn by pygal and styled by assets/charts.css. They know nothing of OCR."""
