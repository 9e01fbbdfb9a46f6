# @package _global_
# Selects preset/ou/, the task-tuned settings of experiment=ou_agents.
