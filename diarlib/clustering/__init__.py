"""Stage 4: from embeddings to speaker labels."""
