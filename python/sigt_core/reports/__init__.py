"""Tables, figures, the HTML report and the other exports."""
