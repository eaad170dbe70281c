"""Training: the only code that imports torch and transformers. It runs in a process of its own."""
