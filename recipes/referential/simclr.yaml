# Pre-trains an image encoder, `eyes`, with SimCLR (Section 5.1): two random images of one combination are a
# positive pair, and the batch's other combinations are the negatives.
include: [../parts/shapes.yaml]

nodes:
  pairs:           {use: envs/referential, batch: 32, candidates: 32, in: {source: data}}
  eyes:            {use: agents/alexnet, in: {image: pairs.target}}
  other_eyes:      {use: agents/alexnet, share: eyes, in: {image: pairs.other_view}}
  projector:       {use: agents/mlp, layers: [128, 128], linear_output: true, in: {input: eyes}}
  other_projector: {use: agents/mlp, layers: [128, 128], linear_output: true, share: projector, in: {input: other_eyes}}
  contrast:        {use: algos/contrast, in: {one: projector, other: other_projector}}

stages:
  pretrain:
    steps: 4000
    learners:
      contrasting:
        use: algos/bptt
        trains: [eyes, other_eyes, projector, other_projector]
        rate: [0: 1e-3, 50%: 1e-3, 100%: 1e-5]
        in: {loss: contrast}
    log: {accuracy: contrast.found}
    evaluate:
      fresh_images: {log: {accuracy: contrast.found}}
