# Two agents who instruct each other; two actions; three landmarks.
nodes:
  world: {agents: [2], actions: [go_to, look_at], landmarks: [3]}
