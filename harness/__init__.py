"""Reinforcement-learning experiments that declare how they use the simulator, and pay for their tuning."""
