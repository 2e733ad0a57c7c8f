"""Downloading and converting the built-in model's weights, and running them in llama.cpp."""
