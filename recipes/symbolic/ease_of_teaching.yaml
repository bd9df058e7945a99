# Li and Bowling's ease of teaching (2019): the speaker stays, and must teach a new listener every so often.
include: [reconstruction.yaml]

vars:
  lifetime: 500         # of a listener, in updates; 0 keeps the first
  values: 6

nodes:
  listeners: {use: agents/population, size: 1, reset_every: $lifetime}
  ears:      {population: listeners}
  listener:  {population: listeners}

stages:
  train:
    steps: 4000
    learners:
      both: {rate: 3e-3}
