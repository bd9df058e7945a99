# Iterated learning by turnover: a new listener learns from the speaker, and then a new speaker from that listener.
# Each generation's checkpoint and corpus stay under history/.
include: [ease_of_teaching.yaml]

vars: {lifetime: 1000}

nodes:
  listeners: {first_reset: 500}
  speakers:  {use: agents/population, size: 1, reset_every: $lifetime}
  speaker:   {population: speakers}

stages:
  train: {keep_every: $lifetime}
