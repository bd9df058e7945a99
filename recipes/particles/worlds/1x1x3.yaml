# Two agents who instruct each other; one action; three landmarks.
nodes:
  world: {agents: [2], actions: [go_to], landmarks: [3]}
