# @package _global_
# The batch benchmark of Fujimoto et al. (2019), with the settings of their code. Add launcher=slurm device=cuda.
# Each game and seed has a data set of 71 GB.
algo: &network
  origin: The Atari settings of Fujimoto et al. (2019), from their code.
  hidden_sizes: [512]
  batch_size: 32
  n_step: 1
  lr: 6.25e-5
  optimizer_eps: 1.5e-4
  anneal_lr: false
  max_grad_norm: null

sweep:
  env: atari
  env.game: pong,breakout,seaquest,enduro,qbert,space_invaders,beam_rider,asterix,ms_pacman  # Our choice of nine.
  family: vector  # No preset: all that differs from the defaults is here.
  seed: 0..2
  mode: solve
  mode.keep: last  # The paper chooses no checkpoint.
  mode.eval_every: 50_000
  budget.steps: 10_000_000
  budget.updates: 10_000_000
  launcher.mem_gb: 96
arms:
  bcq_and_dqn: &offline
    algo: bcq,dqn
    algo.target_period_updates: 8000
    <<: &data
      data: collect
      data.compare_online: true
      data.behaviour:
        <<: *network
        target_period_updates: 8000
        buffer_size: 1_000_000
        warmup_steps: 20_000
        random_warmup: true
        epsilon_end: 0.01
        epsilon_decay_steps: 1_000_000  # 250,000 updates.
  qrdqn: {<<: *offline, algo: qrdqn, algo.quantiles: 50}
  rem: {<<: *offline, algo: rem, algo.heads: 200}
  kl_control: {<<: *offline, algo: kl_control, algo.max_grad_norm: 1.0}
  bc: {<<: *data, algo: bc}
  online:
    algo: dqn
    algo.target_period_updates: 8000
    algo.buffer_size: 1_000_000
    algo.warmup_steps: 20_000
    algo.random_warmup: true
    algo.epsilon_end: 0.01
    algo.epsilon_decay_steps: 1_000_000
sizes:
  smoke:
    env.game: pong
    env.time_limit: 50
    seed: 0
    mode.eval_every: null
    mode.eval_episodes: 1
    mode.test_episodes: 1
    budget.steps: 200
    budget.updates: 4
    launcher.mem_gb: null
