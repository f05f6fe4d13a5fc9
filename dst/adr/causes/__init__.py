"""A self-controlled model in which drugs, diseases and background compete to explain each reaction."""
