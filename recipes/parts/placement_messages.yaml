# Object Placement in which a Speaker describes the target, once an episode, to a Listener with new ears.
include: [placement.yaml]

nodes:
  speaker_eyes: {use: agents/alexnet, in: {image: world.target}}
  speaker:      {use: agents/speaker, in: {features: speaker_eyes}}
  channel:      {use: agents/channel, in: {message: speaker}}
  ears:         {use: agents/reader, hidden: 64, in: {message: channel}}
  policy:       {in: {input: [world.grid, ears]}}
  episodes:     {in: {message: channel}}

stages:
  train:
    learners:
      listening: {trains: [ears, policy]}
    evaluate:
      shuffled:   # each episode hears another's message, so any gain over a goal-blind policy must vanish
        set: {nodes.policy.act: sample, nodes.channel.change: shuffle}
        metrics: [episodes]
