"""Reading and writing files: audio in blocks, and turns as text."""
