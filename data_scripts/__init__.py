"""Scripts that make the project's data. Run each as `python -m data_scripts.NAME`."""
