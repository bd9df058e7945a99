# Trains in 3x3x3, then tests the same weights in worlds that it has never seen. `base=paper` trains paper.yaml.
include: [$base.yaml]
vars: {base: fast, world: 3x3x3}

stages:
  train:
    evaluate:
      more_agents:    # six, so two of each colour
        episodes: 4000
        set: {nodes.world.agents: [6]}
        metrics: [replay]
      twin_agents:    # two red and two green, with one goal for each colour
        episodes: 4000
        set: {nodes.world: {agents: [4], agent_colours: 2, addressees: next}}
        metrics: [replay]
      conflicts:      # the two goals for each colour may differ; see at_middle
        episodes: 4000
        set: {nodes.world: {agents: [4], agent_colours: 2, addressees: next, actions: [go_to], conflicts: true}}
        metrics: [replay]
      twin_landmarks: # two of the four are red; see at_middle
        episodes: 4000
        set: {nodes.world: {landmarks: [4], addressees: next}}
        metrics: [replay]
      distractors:    # two more landmarks, of new colours; see at_distractor
        episodes: 4000
        set: {nodes.world: {distractors: 2, addressees: next}}
        metrics: [replay]
