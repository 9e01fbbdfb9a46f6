name: none  # Learn online.
