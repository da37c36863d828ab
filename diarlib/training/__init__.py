"""Train the models that the methods load."""
