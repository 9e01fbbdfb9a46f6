"""Offline RL: data sets, where they come from, and the packs that learn from them."""
