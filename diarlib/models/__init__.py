"""What several stages share: models, decoders and operations on labels."""
