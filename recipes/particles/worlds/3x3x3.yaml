# Three agents, whose goals may be for anyone, themselves included; three actions; three landmarks.
nodes:
  world: {agents: [3], addressees: anyone, actions: [go_to, look_at, do_nothing], landmarks: [3]}
