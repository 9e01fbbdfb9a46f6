name: cartpole
id: CartPole-v1
kwargs: {}
metric: episode_return
