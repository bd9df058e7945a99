# A concept with one value needs no word. With one landmark there is nothing to tell in 1x1x3, and only the
# action in 1x2x3. See test/active_words and test/speaking.
include: [$base.yaml]
vars: {base: fast}

nodes:
  world: {landmarks: [1]}
